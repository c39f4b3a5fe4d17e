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
    # Emulated compiling takes nearly all of the time, so the tests of every metric are left out.
    # So is one that starts another Python, which would not be emulated.
    set -- -k "not stand-in and not portable and not every_metric and not load_numba" \
        tests/kernels/test_{instructions,masks,steps,integer_rows,labelled_rows}.py \
        tests/kmeans/test_lloyd.py tests/distance/test_neighbours.py tests/hierarchy/test_linkage.py
fi
export PYTHONPATH="$PWD:$root/wheels" NUMBA_CACHE_DIR="$root/kernels"
export NUMBA_CPU_NAME=apple-m1 NUMBA_CPU_FEATURES=+neon
unset GPUCLUST_TEST_DATA OPENBLAS_CORETYPE
qemu-aarch64-static -cpu max,sve=off,sme=off,pauth=off -L "$root/system" "$root/system/usr/bin/python3.11" \
    -m pytest -q -p no:cacheprovider -m "not card and not slow" "$@"
