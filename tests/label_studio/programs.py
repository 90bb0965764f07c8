"""The programs around a Label Studio in production, each on loopback for the length of a block."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests

from suffice_label_studio.demo.processes import LOOPBACK, child_process, free_port

SOURCES = {"initdb": "postgresql", "postgres": "postgresql", "nginx": "nginx", "weed": "seaweedfs"}
KEY = "studio"  # of S3, and its secret
# The limits are those of the nginx in Label Studio's own image.
NGINX = """
daemon off; master_process off; user root; pid nginx.pid; error_log stderr;
events {{}}
http {{
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path a; uwsgi_temp_path b; scgi_temp_path c;
  server {{
    listen {host}:{port};
    client_max_body_size 200m;
    location / {{ proxy_pass http://{host}:{behind}; proxy_set_header Host $http_host; proxy_read_timeout 90s; }}
  }}
}}
"""


def program(name):
    """Debian keeps PostgreSQL's programs and nginx off the PATH."""
    places = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin")), "/usr/sbin"]
    found = shutil.which(name, path=os.pathsep.join(places))
    assert found, f"There is no {name} on PATH. Install the package {SOURCES[name]}; docs/contributing.md says how."
    return found


@contextmanager
def _running(command, is_ready, log, **options):
    with child_process(command, log, grace=20, **options) as child:
        deadline = time.monotonic() + 180
        while not is_ready():
            assert child.poll() is None and time.monotonic() < deadline, log.read_text()[-2000:]
            time.sleep(0.2)
        yield


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@contextmanager
def postgresql(folder):
    """Yield the variables that point a Label Studio at a new database."""
    port, user = free_port(), "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as data:
        if user:
            shutil.chown(data, user)
        create = [program("initdb"), "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(create, user=user, cwd=data, check=True, capture_output=True)
        command = [program("postgres"), "-D", data, "-h", LOOPBACK, "-p", str(port), "-k", data]
        log = folder / "postgresql.log"
        with _running(command, lambda: "ready to accept" in log.read_text(), log, user=user, cwd=data):
            yield {"DJANGO_DB": "default", "POSTGRE_HOST": LOOPBACK, "POSTGRE_PORT": str(port)}


@contextmanager
def nginx(folder, behind):
    """Yield the address of a gateway to that port."""
    (home := folder / "nginx").mkdir()
    (home / "nginx.conf").write_text(NGINX.format(host=LOOPBACK, port=(port := free_port()), behind=behind))
    command = [program("nginx"), "-p", str(home), "-e", "stderr", "-c", "nginx.conf"]
    with _running(command, lambda: _listens(port), home / "log"):
        yield f"http://{LOOPBACK}:{port}"


@dataclass(frozen=True)
class Bucket:
    url: str
    name: str = "photos"

    def put(self, key, path):
        requests.put(f"{self.url}/{self.name}/{key}", path.read_bytes(), timeout=60).raise_for_status()
        return f"s3://{self.name}/{key}"

    def attach(self, client, project, presign):
        login = {"aws_access_key_id": KEY, "aws_secret_access_key": KEY, "region_name": "us-east-1"}
        storage = {"project": project, "bucket": self.name, "s3_endpoint": self.url, "presign": presign}
        client.call("POST", "/api/storages/s3/", storage | login)


@contextmanager
def s3(folder):
    """Yield an empty bucket in SeaweedFS."""
    (home := folder / "s3").mkdir()
    signed = {"name": "studio", "credentials": [{"accessKey": KEY, "secretKey": KEY}], "actions": ["Admin"]}
    (home / "s3.json").write_text(json.dumps({"identities": [signed, {"name": "anonymous", "actions": ["Admin"]}]}))
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    command = [
        program("weed"),
        "server",
        "-s3",
        "-s3.config=s3.json",
        f"-dir={home}",
        f"-ip={LOOPBACK}",
        f"-ip.bind={LOOPBACK}",
    ]
    command += [
        "-master.telemetry=false",
        "-master.volumeSizeLimitMB=64",
        "-s3.port.iceberg=0",
        *(f"-{n}={p}" for n, p in ports.items()),
    ]
    bucket = Bucket(f"http://{LOOPBACK}:{ports['s3.port']}")

    def is_made():
        return _listens(ports["s3.port"]) and requests.put(f"{bucket.url}/{bucket.name}", timeout=60).ok

    with _running(command, is_made, home / "log", cwd=home):
        yield bucket
