"""The sentences that explain a recommendation."""

from gpuclust.selection.elbows import CHANCE_ELBOW
from gpuclust.selection.evidence.weighing import Evidence
from gpuclust.tables.text import count

ALL_ROWS_EQUAL = "No clusters: all rows are equal."
NOTHING_TO_JUDGE = (
    "No k above 1 could be judged: that takes two clusters that are more than a few outliers, and "
    "two rows to a cluster."
)
ISLANDS_NOT_FOLLOWED = (
    "The clusters at that k cut across the islands; single linkage may follow their shapes better."
)


def highest_score(k: int, score: float, silhouette: float, elbow: float) -> str:
    reason = (
        f"k={k} is recommended: it has the highest score, {score:.3f}, from a silhouette of "
        f"{silhouette:.3f}"
    )
    if elbow > CHANCE_ELBOW:
        reason += f" and an elbow of {elbow:.1f}"
    return f"{reason}."


def runner_up(k: int, merit: str, leading_k: int) -> str:
    return (
        f"k={k} is recommended: it has the {merit}. k={leading_k} has the highest score, "
        "but its clusters show no evidence of groups."
    )


def strength(evidence: Evidence) -> str:
    return f"The evidence for groups is {evidence.level}: {evidence.reason}."


def islands(k: int, leading_k: int, evidence: Evidence) -> str:
    fault = "joins some of them" if leading_k < k else "only cuts them into slices"
    return (
        f"k={k} is recommended, and the evidence is {evidence.level}: {evidence.reason}. "
        f"k={leading_k} has the highest score, but {fault}."
    )


def outliers(clusters: int, rows: int) -> str:
    return f"Of the clusters, {clusters} only set aside {count(rows, 'outlying row')}."


def no_clusters(largest_k: int, leading_k: int, why: str) -> str:
    return (
        f"No clear clusters up to k={largest_k}. If you need a split anyway, k={leading_k} has "
        f"the highest score, but {why}."
    )


def try_larger(largest_k: int) -> str:
    return f"The best k may lie above {largest_k}: try larger ks too."
