# Redis and a fleet of CPU workers. docs/clusters.md says more.
#
#   docker compose up -d --scale worker=4
#   docker compose run --rm coordinator run sweeps/soft-target.yaml
#
# Settings go in a file named .env beside this one.
name: sweep

x-sweep: &sweep
  build:
    context: .
    dockerfile: workers/Dockerfile
    target: cpu
  # Reaps the processes that a killed trial leaves.
  init: true
  entrypoint: [sh, -c, 'export REDIS_URL="redis://:$$(cat /run/sweep/password)@redis:6379"; exec sweep "$$@"', sweep]
  depends_on:
    redis:
      condition: service_healthy

services:
  # Redis's password is REDIS_PASSWORD, or else a random one that is made on first use and then kept.
  password:
    image: redis:8-alpine
    entrypoint:
      - sh
      - -ec
      - |
        [ -n "$$REDIS_PASSWORD" ] || [ ! -s /run/sweep/password ] || exit 0
        printf %s "$${REDIS_PASSWORD:-$$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')}" > /run/sweep/password
    environment:
      REDIS_PASSWORD: ${REDIS_PASSWORD:-}
    volumes:
      - password:/run/sweep
    network_mode: none

  redis:
    image: redis:8-alpine
    user: redis
    depends_on:
      password:
        condition: service_completed_successfully
    entrypoint: [sh, -c, 'exec redis-server "$$@" --requirepass "$$(cat /run/sweep/password)"', redis-server]
    command:
      - --appendonly
      - "yes"
      - --maxmemory
      - ${REDIS_MAXMEMORY:-4gb}
      - --maxmemory-policy
      - noeviction
    ports:
      - 127.0.0.1:${REDIS_PORT:-6379}:6379
    volumes:
      - redis:/data
      - &password password:/run/sweep:ro
    healthcheck:
      test: [CMD-SHELL, 'REDISCLI_AUTH="$$(cat /run/sweep/password)" redis-cli -e ping']
      interval: 2s
      timeout: 3s
      retries: 60
    restart: unless-stopped

  worker:
    <<: *sweep
    # SWEEP_WORKER_FLAGS=--allow-commands lets the workers run command trials too.
    command: worker ${SWEEP_WORKER_FLAGS:-}
    environment:
      SWEEP_GRACE_SECONDS: 60
    volumes:
      - *password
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
      - *password
    environment:
      SWEEP_CACHE: /project/.sweep/cache
      HOME: /tmp

volumes:
  password:
  redis:
