#!/usr/bin/env bash
# Builds the wheel, installs it where there is no Node and no compiler, and runs a sweep and a notebook with it.
# SWEEP_TEST_PYTHON must have uv. With an argument, that wheel is tried.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
uv() { "${SWEEP_TEST_PYTHON:?}" -m uv --quiet "$@"; }

(($# > 0)) || uv build --wheel --python "$SWEEP_TEST_PYTHON" --out-dir "$work/wheel" "$root"
wheel=$(realpath "${1:-$work/wheel/}"*)
(($(stat -c %s "$wheel") < 60 * 1000 * 1000)) || { echo "the wheel is over 60 MB"; exit 1; }
uv venv --python "$SWEEP_TEST_PYTHON" "$work/venv"
uv pip install --python "$work/venv/bin/python" "$wheel" ipykernel==7.4.0 nbclient==0.11.0

mkdir "$work/project"
cd "$work/project"
env -i HOME="$work" PATH="$work/venv/bin" python "$root/test/python/use_wheel.py"
echo "The wheel works."
