"""The sweep's inputs, and the record of what is called on each."""

from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn import datasets

from benchmarks.case import Contestant, Prepared, public_data
from benchmarks.suites import Options
from benchmarks.suites.bits_and_places import places
from benchmarks.suites.large import documents
from benchmarks.suites.sparse import tf_idf
from gpuclust.bench.families import generate

_STRETCH = 1.4  # the most by which a seed multiplies or divides the rows and the columns
_GROUPS = 12
_SHARE_OF_GAPS = 0.05

# The shapes of the real tables, which no seed changes. The last three need GPUCLUST_TEST_DATA.
_REAL = {
    "iris": "150x4",
    "digits": "1797x64",
    "photo": "273280x3",  # colours
    "banking77": "3080x384 float32",  # the embeddings of short questions
    "questions": "3080x1400",  # their sparse TF-IDF
    "molecules": "4991x2048 bool",  # fingerprints
}


def stretched(size: int, random: np.random.Generator) -> int:
    return round(size * _STRETCH ** random.uniform(-1, 1))


class Table(NamedTuple):
    """An input before it is made.

    Its `kind` is a real table, a family of `generate`, "documents" (sparse), "bits" or "towns".
    Its `forms` are a dtype, "Fortran", "frame", "gaps" or "mixed" (half the columns are text).
    """

    kind: str
    n: int
    d: int
    forms: tuple[str, ...]

    @classmethod
    def drawn(cls, description: str, options: Options, random: np.random.Generator) -> Self:
        """From words such as "iris" or "noise 1000x8 float32 Fortran"."""
        kind, *words = description.split()
        shape, *forms = [*_REAL.get(kind, "").split(), *words]
        n, d = map(int, shape.split("x"))
        if kind not in _REAL:
            n = stretched(n, random)
            d = d if kind == "towns" else stretched(d, random)
        return cls(kind, options.rows(n), d, tuple(forms))

    def __str__(self) -> str:
        shape = [] if self.kind in _REAL else [f"{self.n}x{self.d}"]
        return " ".join([self.kind, *shape, *self.forms])

    @property
    def is_float32(self) -> bool:
        return "float32" in self.forms

    @property
    def is_sparse(self) -> bool:
        return self.kind in ("documents", "questions")

    @property
    def is_bits(self) -> bool:
        return self.kind in ("bits", "molecules")

    def rows(self, seed: int) -> Any:
        random = np.random.default_rng(seed)
        X = _real_rows(self.kind)[: self.n] if self.kind in _REAL else self._generated(seed)
        if "uint8" in self.forms:
            return X.astype("uint8")
        if "gaps" in self.forms:
            return np.where(random.random(X.shape) < _SHARE_OF_GAPS, np.nan, X)
        if "Fortran" in self.forms:
            return np.asfortranarray(X)
        if "frame" in self.forms:
            return pd.DataFrame(X)
        if "mixed" in self.forms:
            levels = np.char.add("level ", X[:, ::2].round().astype(int).astype(str))
            parts = [pd.DataFrame(levels, dtype=object), pd.DataFrame(X[:, 1::2])]
            return pd.concat(parts, axis=1, ignore_index=True)
        return X

    def _generated(self, seed: int) -> Any:
        dtype = "float32" if self.is_float32 else "float64"
        if self.kind == "documents":
            return documents(self.n, self.d, _GROUPS, dtype, seed)
        if self.kind == "towns":
            return places("towns", self.n, seed)
        if self.kind == "bits":
            return generate("embeddings", self.n, self.d, "float32", _GROUPS, seed) > 0
        return generate(self.kind, self.n, self.d, dtype, _GROUPS, seed)


@cache
def _real_rows(name: str) -> Any:
    if name == "photo":
        return datasets.load_sample_image("china.jpg").reshape(-1, 3).astype("float64")
    if name == "banking77":
        return np.load(public_data("other/banking77_minilm.npy")).astype("float32")
    if name == "questions":
        return tf_idf(name, 3080)
    if name == "molecules":
        packed = np.load(public_data("other/nci_fingerprints.npz"))["packed"]
        return np.unpackbits(packed, axis=1).view(bool)
    return getattr(datasets, f"load_{name}")().data


class Call(NamedTuple):
    """gpuclust's call for a job, and those of its peers."""

    name: str
    ours: Contestant
    peers: dict[str, Contestant]
    convert: Callable[[Any], Any] = lambda X: X  # from the rows to what the contestants take
    score: Callable[[Any, Any], Any] | None = None  # where the contestants' results differ


# A job, and the description of its input.
Entry = tuple[Callable[[Table], Call], str]


def imported(module: str, call: Callable[..., Any]) -> Prepared:
    """A peer's `call(module, input)`. The import is off the clock, and may fail."""
    return Prepared(lambda data: partial(call, import_module(module), data))
