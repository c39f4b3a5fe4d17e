"""Nearest rows, pairs within a radius, and duplicates."""

import faiss
import numpy as np
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors

import gpuclust
from benchmarks.case import Case, close, thousands
from benchmarks.suites import Options

_WIDTH = 384


def sentences(n: int) -> np.ndarray:
    """Unit rows that imitate the embeddings of short texts: topics, rewordings and near copies.

    The shares below follow all-MiniLM-L6-v2 on the banking77 questions, whose mean has a norm of
    0.46, and whose first 11, 31 and 101 principal components hold 44%, 68% and 90% of the variance.
    """
    random = np.random.default_rng(0)
    place = np.arange(1, _WIDTH + 1)

    def directions(count: int, variances: np.ndarray) -> np.ndarray:
        rows = random.standard_normal((count, _WIDTH), dtype="float32")
        return rows * np.sqrt(variances / variances.sum()).astype("float32")

    of_topics = (place + 6.0) ** -2
    of_wording = (place + 12.0) ** -1.3 * np.exp(-place / 300)
    topics = max(n // 100, 1)
    wordings = max(n // 3, 1)
    rows = 0.68 * directions(topics, of_topics)[random.integers(topics, size=wordings)]
    rows += 0.5 * directions(wordings, of_wording)
    rows = rows[random.integers(wordings, size=n)] + 0.46 * directions(1, np.ones(_WIDTH))
    rows += random.uniform(0.08, 0.5, (n, 1)).astype("float32") * directions(n, of_wording)
    rotation, _ = np.linalg.qr(random.standard_normal((_WIDTH, _WIDTH)))
    rows = rows @ rotation.astype("float32")
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
