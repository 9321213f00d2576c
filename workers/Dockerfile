# The images of docs/clusters.md. Build them from the repository's root:
#
#   docker build -f workers/Dockerfile --target cpu -t sweep:cpu .
#   docker build -f workers/Dockerfile --target gpu -t sweep:gpu .
ARG NODE_IMAGE=node:22-bookworm-slim
# What CUDA 12.9 compiles runs on every card from Pascal to Blackwell. CUDA 13 drops the older ones.
ARG CUDA_IMAGE=nvidia/cuda:12.9.1-base-ubuntu24.04
# The compiler stays in the images, since a host with another processor needs other kernels. Python's headers are for
# packages that compile, as Triton does at run time.
ARG PACKAGES="ca-certificates g++ python3-dev python3-venv python-is-python3"

FROM ${NODE_IMAGE} AS tools
ARG PACKAGES
RUN apt-get update \
 && apt-get install -y --no-install-recommends make ${PACKAGES} \
 && rm -rf /var/lib/apt/lists/*

FROM tools AS build
WORKDIR /app
COPY package.json package-lock.json ./
# SQLite is the one package whose script is needed.
RUN npm ci --ignore-scripts \
 && npm_config_nodedir=/usr/local JOBS=max npm rebuild better-sqlite3
COPY . .
RUN npm run build \
 && npm prune --omit=dev --ignore-scripts

FROM ${CUDA_IMAGE} AS gpu
ARG PACKAGES
# NVRTC compiles the kernels for the card. The driver comes from the host: the base's own, in compat/, would take the
# place of an older one, and fails with error 804 on cards that are not for data centres.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ${PACKAGES} \
      "cuda-nvrtc-$(echo "$CUDA_VERSION" | cut -d. -f1,2 | tr . -)" \
 && rm -rf /var/lib/apt/lists/* /usr/local/cuda*/compat \
 && ldconfig \
 && install -d -o 1000 -g 1000 /home/node \
 && ln -s /app/dist/src/cli/main.js /usr/local/bin/sweep
COPY --from=build /usr/local/bin/node /usr/local/bin/
COPY --from=build /app /app
# The base would refuse drivers older than its own CUDA, though the kernels run on any from 525.
ENV HOME=/home/node NVIDIA_DISABLE_REQUIRE=1
# GKE mounts the driver here, and tells neither the shell nor the linker.
ENV PATH=$PATH:/usr/local/nvidia/bin LD_LIBRARY_PATH=/usr/local/nvidia/lib64:/usr/local/cuda/lib64
USER 1000:1000
WORKDIR /home/node
# The CPU's kernels. Those of a card are compiled when a worker first meets it.
RUN sweep setup
ENTRYPOINT ["sweep"]
CMD ["worker", "--device", "gpu"]

FROM tools AS cpu
RUN install -d -o 1000 -g 1000 /home/node \
 && ln -s /app/dist/src/cli/main.js /usr/local/bin/sweep
COPY --from=build /app /app
ENV HOME=/home/node
USER 1000:1000
WORKDIR /home/node
RUN sweep setup
ENTRYPOINT ["sweep"]
CMD ["worker"]
