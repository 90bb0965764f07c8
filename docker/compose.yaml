# A new Label Studio, with Suffice beside it. docs/deployment.md has the steps.
name: suffice

services:
  label-studio:
    image: heartexlabs/label-studio:1.23.2
    restart: unless-stopped
    ports: ["127.0.0.1:8080:8080"]
    environment:
      # A stock server refuses a backend on a private address, as Suffice's is here.
      ML_BLOCK_LOCAL_IP: "false"
      SSRF_PROTECTION_ENABLED: "false"
    volumes: ["label-studio:/label-studio/data"]

  suffice:
    build: { context: .., dockerfile: docker/Dockerfile }
    image: suffice
    init: true
    restart: unless-stopped
    depends_on: [label-studio]
    ports: ["127.0.0.1:9090:9090"] # only for the status page and the metrics
    networks:
      default:
        aliases: [suffice.internal] # Label Studio sends webhooks only to a host with a dot
    environment:
      LABEL_STUDIO_URL: http://label-studio:8080
      LABEL_STUDIO_PUBLIC_URL: ${LABEL_STUDIO_PUBLIC_URL:-http://localhost:8080}
      LABEL_STUDIO_API_KEY: ${LABEL_STUDIO_API_KEY:-} # there is none until the server has an account
      SUFFICE_BACKEND_URL: http://suffice.internal:9090
      SUFFICE_IMAGE_HOSTS: ${SUFFICE_IMAGE_HOSTS:-}
      SUFFICE_PASSWORD: ${SUFFICE_PASSWORD:?Set it in docker/.env}
    volumes: ["suffice:/data"]

volumes:
  label-studio:
  suffice:
