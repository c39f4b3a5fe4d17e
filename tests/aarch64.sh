#!/usr/bin/env bash
# Runs the CPU kernels' tests as on an Apple M1, in emulation, with Debian's arm64 Python and the
# aarch64 wheels. Needs uv, and Debian's qemu-user-static and mmdebstrap. It installs nothing on the
# system. Arguments go to pytest, in place of that choice of tests: `tests/aarch64.sh tests/kmeans`.
set -euo pipefail
cd "$(dirname "$0")/.."

root=${XDG_CACHE_HOME:-$HOME/.cache}/gpuclust-aarch64
if [ ! -e "$root/complete" ]; then
    rm -rf "$root"
    mkdir -p "$root"
    mmdebstrap --quiet --variant=extract --architectures=arm64 --skip=check/qemu \
        --include=python3.11,libstdc++6,libgomp1 bookworm "$root/system"
    uv pip install --quiet --compile-bytecode --target "$root/wheels" --only-binary :all: \
        --python-platform aarch64-manylinux_2_36 --python-version 3.11 \
        --requirements pyproject.toml hypothesis pytest
    touch "$root/complete"
fi

if [ $# -eq 0 ]; then
    # Emulated compiling takes nearly all of the time, so one metric stands for the others.
    set -- -k "not stand-in and not portable" tests/kernels/test_{instructions,masks,steps}.py
fi
export PYTHONPATH="$PWD:$root/wheels" NUMBA_CACHE_DIR="$root/kernels"
export NUMBA_CPU_NAME=apple-m1 NUMBA_CPU_FEATURES=+neon
unset GPUCLUST_TEST_DATA OPENBLAS_CORETYPE
qemu-aarch64-static -cpu max,sve=off,sme=off,pauth=off -L "$root/system" "$root/system/usr/bin/python3.11" \
    -m pytest -q -p no:cacheprovider -m "not card and not slow" "$@"
