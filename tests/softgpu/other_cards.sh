#!/usr/bin/env bash
# Runs each kernel's self-check and each public call on the software device, as the cards, drivers
# and Triton that .ci/run leaves out. Needs uv, and an environment with the dev and cuda12 extras.
#
# Any arguments go to pytest in place of those tests. SETUPS replaces the list of setups, each of
# which is a compute capability, the CUDA of the driver, and "installed" or "oldest" for Triton.
set -euo pipefail
cd "$(dirname "$0")/../.."

: "${SETUPS:=75,12.4,installed 80,13.0,installed 89,13.0,installed 120,12.8,installed
    90,12.4,installed 90,13.0,oldest}"
if [ $# = 0 ]; then
    set -- -n auto tests/kernels/cuda/{test_launch,test_every_call}.py
fi

oldest=$(mktemp -d)
trap 'rm -rf "$oldest"' EXIT
if [[ $SETUPS = *oldest* ]]; then
    floor=$(grep -om1 'triton>=[0-9.]*' pyproject.toml | head -1)
    uv pip install --quiet --no-deps --resolution lowest-direct --target "$oldest" "$floor"
fi

failed=()
for setup in $SETUPS; do
    IFS=, read -r capability driver triton <<<"$setup"
    echo "== sm_$capability, a driver of CUDA $driver, the $triton Triton"
    path=$PWD
    if [ "$triton" = oldest ]; then path=$oldest:$path; fi
    PYTHONPATH=$path SOFTGPU_CAPABILITY=$capability SOFTGPU_DRIVER=$driver SOFTGPU_RACES=1 \
        python -m pytest -q -p tests.softgpu -m card "$@" || failed+=("$setup")
done
if [ ${#failed[@]} != 0 ]; then
    echo "Failed: ${failed[*]}"
    exit 1
fi
