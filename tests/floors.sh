#!/usr/bin/env bash
# Installs the oldest version of each dependency that pyproject.toml allows, checks that adding
# gpuclust upgrades none of them, and runs the tests that depend most on them. Needs uv.
# Arguments go to pytest, in place of that choice of tests: `tests/floors.sh tests/kmeans`.
set -euo pipefail
cd "$(dirname "$0")/.."

environment=$(mktemp -d)
trap 'rm -rf "$environment"' EXIT
uv venv --quiet "$environment"
install() { uv pip install --quiet --python "$environment" "$@"; }
installed() { uv pip freeze --quiet --python "$environment" "$@"; }

# SciPy and pandas come with scikit-learn and Dask. These are the first of each for NumPy 2.
install --resolution lowest-direct --only-binary :all: --requirements pyproject.toml \
    --extra cli --extra dask "scipy>=1.13.1" "pandas>=2.2.2"
installed >"$environment/floors.txt"

echo "== The floors are no newer than the documented ones"
for floor in numpy==2.0 numba==0.60 polars==1.25 scikit-learn==1.6; do
    grep -F "$floor." "$environment/floors.txt" || { echo "Expected $floor" >&2; exit 1; }
done

echo "== Installing the wheel changes none of them"
install ".[cli,dask]"
installed | grep -v '^gpuclust' | diff "$environment/floors.txt" -
ls "$environment"/lib/python*/site-packages/gpuclust/{py.typed,__init__.pyi}

echo "== Tests"
install --constraints "$environment/floors.txt" duckdb hypothesis jedi numpydoc openpyxl pytest
if [ $# -eq 0 ]; then
    # Compiling takes most of the time, so the tests that go through every metric are left out.
    set -- -k "not stand-in and not portable and not every_metric" \
        tests/test_public_names.py tests/{estimators,storage,tables,segmentation,plot,cli,scores} \
        tests/data/test_{files,sparse}.py tests/kernels/test_{old_numba,cache,steps}.py \
        tests/distance/test_neighbours.py tests/kmeans/test_lloyd.py tests/hierarchy/test_linkage.py
fi
export NUMBA_CACHE_DIR="$environment/kernels"
unset GPUCLUST_TEST_DATA
"$environment/bin/python" -m pytest -q -p no:cacheprovider -m "not card and not slow" "$@"
