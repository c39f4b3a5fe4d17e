#!/usr/bin/env bash
# Installs the committed tree in each supported way, outside the checkout. Needs uv.
set -euo pipefail
repository=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
git clone --quiet "$repository" source
uv build --quiet --wheel --out-dir dist source
wheel=$(echo dist/*.whl)

install() {  # an environment's name, then arguments for uv pip install
    uv venv --quiet "$1"
    uv pip install --quiet --python "$1" "${@:2}"
}

echo "== a wheel, and a git URL"
install from-wheel "$wheel[cli]"
from-wheel/bin/gpuclust demo | tail -n 1
install from-git "gpuclust[cli] @ git+file://$repository"
from-git/bin/gpuclust demo | tail -n 1

echo "== the README's command"
(cd source && uv run --quiet --extra cli gpuclust demo | tail -n 1)

echo "== NumPy alone"
install alone numpy
uv pip install --quiet --python alone --no-deps "$wheel"
alone/bin/python -c "
import gpuclust, numpy as np
X = np.random.default_rng(0).random((4000, 3))
for method in ('single', 'complete', 'average', 'ward'):
    labels = gpuclust.cut_tree(gpuclust.linkage(X, method), 3)[:, 0]
    print(method, round(gpuclust.silhouette_score(X, labels), 3))"

echo "== wheels only, for other systems"
for target in "x86_64-pc-windows-msvc --extra cuda12" "x86_64-pc-windows-msvc --extra cuda13" \
    aarch64-apple-darwin; do
    for python in 3.11 3.13; do
        # shellcheck disable=SC2086
        MACOSX_DEPLOYMENT_TARGET=14.0 uv pip compile --quiet source/pyproject.toml --extra cli \
            --extra dask --only-binary :all: --python-version $python --python-platform $target \
            >/dev/null
        echo "$target, Python $python: resolves"
    done
done
