# Suffice for a Label Studio that you already run. docs/deployment.md has the steps.
name: suffice

services:
  suffice:
    build: { context: .., dockerfile: docker/Dockerfile }
    image: suffice
    init: true
    restart: unless-stopped
    ports: ["9090:9090"]
    extra_hosts: ["host.docker.internal:host-gateway"] # for a server on this very machine
    environment:
      LABEL_STUDIO_URL: ${LABEL_STUDIO_URL:?Set it in docker/.env}
      LABEL_STUDIO_PUBLIC_URL: ${LABEL_STUDIO_PUBLIC_URL:-}
      LABEL_STUDIO_API_KEY: ${LABEL_STUDIO_API_KEY:?Set it in docker/.env}
      SUFFICE_BACKEND_URL: ${SUFFICE_BACKEND_URL:?Set it in docker/.env}
      SUFFICE_IMAGE_HOSTS: ${SUFFICE_IMAGE_HOSTS:-}
      SUFFICE_PASSWORD: ${SUFFICE_PASSWORD:?Set it in docker/.env}
    volumes: ["suffice:/data"]

volumes:
  suffice:
