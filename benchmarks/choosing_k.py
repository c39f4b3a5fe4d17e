"""How often `choose_k` is right: `python -m benchmarks.choosing_k [--half tuning] [--misses]`."""

import argparse
from collections import Counter
from collections.abc import Iterable

import numpy as np
import polars
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import gpuclust
from benchmarks import known_k
from benchmarks.case import public_data

_RECOVERABLE = 0.7  # the adjusted Rand index at the true k from which "none" is a wrong answer


def _judge_labelled(title: str, tables: Iterable[known_k.Labelled], show_misses: bool) -> None:
    indices = []
    counts: Counter[str] = Counter()
    for table in tables:
        choice = gpuclust.choose_k(table.X)
        at_true_k = gpuclust.KMeans(table.k, random_state=0).fit(table.X).labels_
        best_index = adjusted_rand_score(table.labels, at_true_k)
        indices.append(adjusted_rand_score(table.labels, choice.labels))
        counts["true k"] += choice.best_k == table.k
        counts["wrongly none"] += choice.evidence == "none" and best_index >= _RECOVERABLE
        if show_misses and choice.best_k != table.k:
            print(
                f"  {table.name}: {choice.best_k} for {table.k}, {choice.evidence}; "
                f"index {indices[-1]:.2f} for {best_index:.2f}"
            )
    print(
        f"{title}: true k in {counts['true k']} of {len(indices)}, mean adjusted Rand index "
        f"{np.mean(indices):.3f}, wrongly none in {counts['wrongly none']}"
    )


def _judge_noise(kind: str, tables: Iterable[np.ndarray], show_misses: bool) -> None:
    levels: Counter[str] = Counter()
    for X in tables:
        choice = gpuclust.choose_k(X, refit=False)
        levels[choice.evidence] += 1
        if show_misses and choice.evidence != "none":
            print(f"  {X.shape}: {choice.reason}")
    print(f"{kind} noise: {dict(levels)}")


def _judge_intents() -> None:
    X = np.load(public_data("other/banking77_minilm.npy"))
    intents = polars.read_csv(public_data("other/banking77.csv"))[:, -1].to_list()
    at_77 = gpuclust.KMeans(77, metric="cosine", random_state=0).fit(X).labels_
    choice = gpuclust.choose_k(X, metric="cosine")
    print(
        f"Banking77: k={choice.best_k}, adjusted mutual information "
        f"{adjusted_mutual_info_score(intents, choice.labels):.3f} against "
        f"{adjusted_mutual_info_score(intents, at_77):.3f} at k=77"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=known_k.HALVES, help="by default, both")
    parser.add_argument("--mixtures", type=int, default=100)
    parser.add_argument("--noises", type=int, default=50, help="tables of each kind")
    parser.add_argument("--most-rows", type=int, default=100_000, help="in a table of noise")
    parser.add_argument("--misses", action="store_true", help="list each wrong answer")
    options = parser.parse_args()
    for half in [options.half] if options.half else known_k.HALVES:
        print(f"The {half} half")
        public = known_k.public_sets(public_data("known-k"), half)
        _judge_labelled("Public sets", public, options.misses)
        _judge_labelled("Mixtures", known_k.mixtures(options.mixtures, half), options.misses)
        for kind in known_k.NOISES:
            tables = known_k.noise(kind, options.noises, half, options.most_rows)
            _judge_noise(kind, tables, options.misses)
    _judge_intents()


if __name__ == "__main__":
    main()
