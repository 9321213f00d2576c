# The images of docker-compose.yml. Build from the repository's root:
#
#   docker build -f workers/Dockerfile --target cpu .

# tfjs-node-gpu 4.22 downloads libtensorflow 2.9.1, which is built for CUDA 11.2 and cuDNN 8.1.
ARG CUDA_IMAGE=nvidia/cuda:11.2.2-cudnn8-runtime-ubuntu20.04

FROM node:22-bookworm AS source
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build

FROM ${CUDA_IMAGE} AS gpu
COPY --from=source /usr/local/bin/node /usr/local/bin/node
COPY --from=source /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates g++ g++-10 make python3 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --create-home --uid 1000 node
COPY --from=source /app /app
WORKDIR /app
# npm forgives an optional package that fails to install, so the build looks for the binding itself.
RUN CXX=g++-10 npm rebuild better-sqlite3 @tensorflow/tfjs-node-gpu \
 && test -f node_modules/@tensorflow/tfjs-node-gpu/lib/napi-v8/tfjs_binding.node \
 && ln -s /app/dist/src/cli/main.js /usr/local/bin/sweep
USER node
WORKDIR /home/node
ENTRYPOINT ["sweep"]
CMD ["worker", "--device", "gpu"]

FROM source AS cpu
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/micromamba
RUN npm rebuild better-sqlite3 \
 && ln -s /app/dist/src/cli/main.js /usr/local/bin/sweep
USER node
WORKDIR /home/node
# Builds conda-forge's libtensorflow into the image's cache, so that no worker has to.
RUN sweep setup \
 && micromamba clean --all --yes
ENTRYPOINT ["sweep"]
CMD ["worker"]
