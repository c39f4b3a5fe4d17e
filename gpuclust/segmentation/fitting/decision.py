"""The number of segments: that of the groups, or else of the most useful tiers."""

from typing import Literal, NamedTuple

from gpuclust.segmentation.fitting.candidates import LEAST_GAIN, STABLE, Candidate
from gpuclust.segmentation.fitting.evidence import Examiner
from gpuclust.segmentation.options import Options
from gpuclust.tables.arguments import argument

# `findings.why_this_k` has a sentence for each. The last two leave a single segment.
Reason = Literal["given", "rule", "steadiest", "tiers", "too small", "alike"]


class Decision(NamedTuple):
    """The number of segments, and how it came about."""

    chosen: Candidate | None  # None for a single segment
    reason: Reason


def decide(
    candidates: list[Candidate], options: Options, examiner: Examiner, k_is_saved: bool
) -> Decision:
    """`k_is_saved` says that `options.k` comes from the settings, where an earlier run wrote it."""
    if options.k is None and options.max_k > 1:
        decision = _choose(candidates, options, examiner)
        if decision.chosen is None and options.min_k > 1:
            raise ValueError(
                f"No way to make {options.min_k} to {options.max_k} segments gives each of them "
                f"{options.min_share:.0%} of the rows. Lower {argument('min_k')} or "
                f"{argument('min_share')}."
            )
        return decision

    given = next((tried for tried in candidates if tried.k == options.k), None)
    if k_is_saved:
        # A run that only renames the segments should still say why there are so many.
        decision = _choose(candidates, options, examiner)
        if decision.chosen is given:
            return decision
    return Decision(given, "given")


def _choose(candidates: list[Candidate], options: Options, examiner: Examiner) -> Decision:
    allowed = [
        tried
        for tried in candidates
        if tried.smallest >= options.min_share and options.min_k <= tried.k <= options.max_k
    ]
    if not allowed:
        return Decision(None, "too small" if candidates else "alike")
    # Setting the skippers apart is no segmentation of those who answered.
    allowed = [tried for tried in allowed if tried.splits_the_answers] or allowed

    useful = [tried for tried in allowed if _is_useful(tried, examiner)]
    for tried in reversed(useful):
        if examiner.evidence_for(tried).level != "none":
            return Decision(tried, "rule")
    if useful:
        return Decision(useful[-1], "tiers")
    # Rounded as in the report, so that a tie there goes to the fewer segments.
    steadiest = max(allowed, key=lambda tried: round(tried.stability.min(), 2))
    has_groups = examiner.evidence_for(steadiest).level != "none"
    return Decision(steadiest, "steadiest" if has_groups else "tiers")


def _is_useful(tried: Candidate, examiner: Examiner) -> bool:
    """Tight groups leave little to gain, so halving the rest counts too, if it parts two groups."""
    if tried.stability.min() < STABLE:
        return False
    if tried.gain >= LEAST_GAIN:
        return True
    return tried.halves_the_rest and examiner.closest_pair(tried).level == "clear"
