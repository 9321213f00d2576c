#!/usr/bin/env bash
# Builds the images of workers/Dockerfile with buildah, and runs trials from them. It pulls no image: its base is Debian,
# made by debootstrap, with this machine's Node laid out as in the official one. It needs root,
# redis-server and, for the GPU image, micromamba.
#
#   bench/cluster/check-images.sh WORK_FOLDER [STEP…]     # the steps are base, cpu, python and gpu
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "${1:?name a folder for the images}"
work=$(cd "$1" && pwd)
shift
export BUILDAH_ISOLATION=chroot STORAGE_DRIVER=${STORAGE_DRIVER:-vfs}
BUILT_IN='{method: grid, task: mentions, parameters: {corpus: "sample:4", epochs: 1}}'

buildah() { command buildah --root "$work/images" --runroot "$work/run" "$@"; }
build() { buildah build --layers --pull-never --build-arg NODE_IMAGE=localhost/base "$@"; }

step_base() {
  local tree=$work/base node container
  node=$(dirname "$(dirname "$(readlink -f "$(command -v node)")")")
  rm -rf "$tree"
  debootstrap --variant=minbase --include=ca-certificates,libstdc++6 bookworm "$tree" >/dev/null
  mkdir -p "$tree"/usr/local/lib/node_modules
  cp "$node/bin/node" "$tree/usr/local/bin/"
  cp -r "$node/include/node" "$tree/usr/local/include/"
  cp -r "$(dirname "$(dirname "$(readlink -f "$(command -v npm)")")")" "$tree/usr/local/lib/node_modules/npm"
  ln -s ../lib/node_modules/npm/bin/npm-cli.js "$tree/usr/local/bin/npm"
  # The base trusts the authorities that this machine does, as a company's registry needs.
  cp "${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}" "$tree/etc/ssl/host.pem"
  chroot "$tree" useradd --create-home --uid 1000 node
  container=$(buildah from scratch)
  buildah add --quiet "$container" "$tree" /
  buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    --env NODE_EXTRA_CA_CERTS=/etc/ssl/host.pem --env PIP_CERT=/etc/ssl/host.pem \
    --env npm_config_build_from_source=true --env npm_config_audit=false "$container"
  buildah commit --quiet --rm "$container" base
  rm -rf "$tree"
}

# Runs the sweep file on standard input, with the coordinator on this machine and the worker in IMAGE.
run_from() (
  local image=$1 project container
  shift
  project=$(mktemp -d "$work/project-XXXX")
  cd "$project"
  cat >sweep.yaml
  cat >train.py <<<'import json, sys, tabulate; print(json.dumps({"step": 1, "venv": int(sys.prefix == "/opt/venv")}))'
  REDIS_URL=redis://127.0.0.1:$(node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log("" + s.address().port); s.close(); })')
  export REDIS_URL
  container=$(buildah from --pull-never "$image")
  redis-server --bind 127.0.0.1 --port "${REDIS_URL##*:}" --appendonly yes >/dev/null &
  trap "kill $!; buildah rm $container >/dev/null" EXIT
  until redis-cli -u "$REDIS_URL" ping >/dev/null 2>&1; do sleep 0.1; done
  node "$root/dist/src/cli/main.js" run sweep.yaml --detach
  buildah run --env REDIS_URL="$REDIS_URL" "$container" sweep worker --idle-exit 3s "$@" </dev/null
  timeout 60 node "$root/dist/src/cli/main.js" run sweep.yaml
  node "$root/dist/src/cli/main.js" export --format json | node -e '
    for (const { state, runtime, metrics } of JSON.parse(fs.readFileSync(0))) console.log(state, runtime?.backend, Object.entries(metrics)[0]);'
)

step_cpu() {
  build --file "$root/workers/Dockerfile" --target cpu --tag sweep:cpu "$root"
  run_from sweep:cpu <<<"$BUILT_IN"
}

step_python() {
  local container
  mkdir -p "$work/python"
  echo tabulate >"$work/python/requirements.txt"
  echo REDIS_PASSWORD=secret >"$work/python/.env"
  build --file "$root/deploy/python.Dockerfile" --tag mine:cpu "$work/python"
  container=$(buildah from --pull-never mine:cpu)
  test "$(buildah run "$container" ls -A /project)" = requirements.txt
  buildah rm "$container" >/dev/null
  run_from mine:cpu --allow-commands <<<'{method: grid, program: train.py, parameters: {x: [1]}}'
}

# A stand-in for NVIDIA's base: ours, with conda-forge's NVRTC as the package that NVIDIA's repository has.
make_cuda_base() {
  local package=$work/nvrtc container
  rm -rf "$package" "$work/conda"
  micromamba create -y -q -p "$work/conda" --override-channels -c conda-forge --no-deps cuda-nvrtc=12.9
  mkdir -p "$package"/{DEBIAN,usr/local/cuda/lib64,etc/ld.so.conf.d}
  cp -a "$work"/conda/targets/*/lib/libnvrtc* "$package/usr/local/cuda/lib64"
  echo /usr/local/cuda/lib64 >"$package/etc/ld.so.conf.d/cuda.conf"
  printf '%s\n' "Package: cuda-nvrtc-12-9" "Version: 12.9" "Architecture: all" "Maintainer: none" "Description: NVRTC" \
    >"$package/DEBIAN/control"
  dpkg-deb -Znone --build "$package" "$work/nvrtc.deb"
  container=$(buildah from --pull-never localhost/base)
  buildah run --volume "$work/nvrtc.deb:/nvrtc.deb" "$container" \
    sh -c 'dpkg -i /nvrtc.deb && ldconfig && rm -r /usr/local/bin/* /home/node'
  buildah config --env CUDA_VERSION=12.9.1 "$container"
  buildah commit --quiet --rm "$container" cuda-base
}

# Without a card, what can be shown is that the image works on the CPU, finds NVRTC, and refuses to pass for a GPU worker.
step_gpu() {
  local container
  make_cuda_base
  build --file "$root/workers/Dockerfile" --target gpu --build-arg CUDA_IMAGE=localhost/cuda-base --tag sweep:gpu "$root"
  run_from sweep:gpu --device cpu <<<"$BUILT_IN"
  container=$(buildah from --pull-never sweep:gpu)
  buildah run "$container" sweep doctor --dir /tmp/sweep
  buildah run "$container" sweep worker --device gpu --redis redis://127.0.0.1:1 2>&1 | tee "$work/refusal" || true
  buildah rm "$container" >/dev/null
  grep -q "found no GPU" "$work/refusal"
}

(($#)) || set -- base cpu python gpu
for step in "$@"; do "step_$step"; done
