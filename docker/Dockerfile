# Build from the root of a clone: docker build -f docker/Dockerfile -t suffice .
FROM python:3.11-slim AS build
ENV PIP_NO_CACHE_DIR=1 PATH=/opt/suffice/bin:$PATH
# PyMaxflow has no wheel for Arm. The compiler stays behind in this stage.
RUN apt-get update && apt-get install --yes --no-install-recommends g++
WORKDIR /source
COPY constraints.txt .
# PyPI's own PyTorch would bring several gigabytes of CUDA.
RUN python -m venv /opt/suffice \
    && pip install --requirement constraints.txt --index-url https://download.pytorch.org/whl/cpu
COPY pyproject.toml README.md ./
COPY backend backend
COPY plugins plugins
RUN pip install --constraint constraints.txt ".[cvat]"

FROM python:3.11-slim
RUN useradd --uid 1000 --create-home suffice && install -d -o suffice -g suffice /data
COPY --from=build /opt/suffice /opt/suffice
# The store and the downloaded models both outlast the container.
ENV PATH=/opt/suffice/bin:$PATH SUFFICE_HOME=/data HF_HOME=/data/models SUFFICE_HOST=0.0.0.0 SUFFICE_PORT=9090
USER 1000
WORKDIR /data
VOLUME /data
EXPOSE 9090
HEALTHCHECK --interval=30s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['SUFFICE_PORT']), timeout=4); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["suffice"]
CMD ["serve"]
