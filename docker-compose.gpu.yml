# Lays GPU workers over docker-compose.yml. The host needs the NVIDIA Container Toolkit.
#
#   docker compose -f docker-compose.yml -f docker-compose.gpu.yml up -d --build --scale worker=4
#
# Compose cannot give each replica a card of its own. So each sees all cards, and leases one through Redis.
services:
  worker:
    build:
      target: gpu
    command: worker --device gpu --concurrency 1 ${SWEEP_WORKER_FLAGS:-}
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
