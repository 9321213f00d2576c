# Redis and a fleet of CPU workers. docs/containers.md says more.
#
#   sweep init
#   docker compose up -d --scale worker=4
#   docker compose run --rm coordinator run sweeps/soft-target.yaml
#
# Settings go in a file named .env beside this one. `sweep init` writes a random REDIS_PASSWORD there.
name: sweep

x-sweep: &sweep
  build:
    context: .
    dockerfile: workers/Dockerfile
    target: cpu
  # Reaps the processes that a killed trial leaves.
  init: true
  depends_on:
    redis:
      condition: service_healthy

services:
  redis:
    image: redis:8-alpine
    user: redis
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --maxmemory
      - ${REDIS_MAXMEMORY:-4gb}
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:-change-me}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:-change-me}
    ports:
      - 127.0.0.1:${REDIS_PORT:-6379}:6379
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 2s
      timeout: 3s
      retries: 60
    restart: unless-stopped

  worker:
    <<: *sweep
    # SWEEP_WORKER_FLAGS=--allow-commands lets the workers run command trials too.
    command: worker ${SWEEP_WORKER_FLAGS:-}
    environment:
      REDIS_URL: &redis-url redis://:${REDIS_PASSWORD:-change-me}@redis:6379
      SWEEP_GRACE_SECONDS: 60
    # A trial has that long to save, and its worker the rest of this to hand it back.
    stop_grace_period: 2m
    # PyTorch's data loaders need more than the default 64 MB.
    shm_size: 8gb
    restart: unless-stopped

  # Any sweep command, in this folder. It writes as SWEEP_USER, which should be your own `id -u`:`id -g`.
  coordinator:
    <<: *sweep
    profiles: [coordinator]
    user: ${SWEEP_USER:-1000:1000}
    working_dir: /project
    volumes:
      - .:/project
    environment:
      REDIS_URL: *redis-url
      SWEEP_CACHE: /project/.sweep/cache
      HOME: /tmp

volumes:
  redis:
