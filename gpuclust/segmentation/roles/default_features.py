"""Which columns decide the segments if the user does not say, judged from the table as a whole."""

from collections import Counter
from dataclasses import replace

from gpuclust.segmentation.reading import headings
from gpuclust.segmentation.reading.columns import without_nan
from gpuclust.segmentation.reading.headings import may_weigh_rows, says
from gpuclust.segmentation.roles.clues import are_sampling_weights
from gpuclust.segmentation.roles.questions import FEWEST_QUESTIONS
from gpuclust.segmentation.roles.role import Role


def with_default_features(roles: list[Role]) -> list[Role]:
    """Numbers decide, and in a survey the answers. Categories join if there is little else."""
    beside = _beside_the_answers(roles)
    answers = [role for role in roles if _is_usable(role) and role.name not in beside]
    is_survey = _is_survey(answers)
    roles = _with_sampling_weight(roles, is_survey)
    if is_survey:
        roles = [_only_describing(role) if role.name in beside else role for role in roles]
    questions = {role.name for role in answers if _is_question(role)}
    if is_survey or len(questions) >= FEWEST_QUESTIONS:
        roles = [_promoted(role, role.reason) if role.name in questions else role for role in roles]

    features = sum(role.use == "feature" for role in roles)
    reserves = sum(role.in_reserve for role in roles)
    if reserves <= (features if is_survey else 2 * features):
        return roles
    reason = "answers" if is_survey else "categories, in a table with few numbers"
    return [_promoted(role, reason) if role.in_reserve else role for role in roles]


def _is_survey(usable: list[Role]) -> bool:
    """Whether, apart from who the people are, the table is mostly answers to closed questions."""
    questions = sum(map(_is_question, usable))
    numbers = sum(role.column.kind == "number" and not may_weigh_rows(role.name) for role in usable)
    if questions >= FEWEST_QUESTIONS:
        return questions >= 2 * numbers
    is_asked = questions > 0 or any("?" in role.name for role in usable)
    return is_asked and numbers == 0 and len(usable) > FEWEST_QUESTIONS


def _is_usable(role: Role) -> bool:
    return role.use == "feature" or role.in_reserve


def _is_question(role: Role) -> bool:
    return role.column.kind in ("scale", "tick")


def _beside_the_answers(roles: list[Role]) -> set[str]:
    """The usable columns that say who the respondent is, or how the interview went."""
    # In a battery, "Location" and "Family" are things that were rated or ticked.
    uses = Counter(role.column.answers for role in roles if role.column.kind == "scale")
    return {
        role.name
        for role in roles
        if _is_usable(role) and role.column.kind != "tick" and uses[role.column.answers] <= 1
        if says(headings.BACKGROUND, role.name) or says(headings.FIELDWORK, role.name)
    }


def _only_describing(role: Role) -> Role:
    """Segments of opinion are described by who holds them, and not made of it."""
    subject = "respondent" if says(headings.BACKGROUND, role.name) else "interview"
    return replace(role, use="descriptive", reason=f"about the {subject}", in_reserve=False)


def _promoted(role: Role, reason: str) -> Role:
    return replace(role, use="feature", reason=reason, in_reserve=False)


def _with_sampling_weight(roles: list[Role], is_survey: bool) -> list[Role]:
    """The first column of sampling weights weighs the rows, and any further one is set aside."""
    weights = [
        role.name
        for role in roles
        if may_weigh_rows(role.name)
        and role.column.kind == "number"
        and role.use in ("feature", "descriptive")
        and are_sampling_weights(role.name, without_nan(role.column.numbers()), is_survey)
    ]
    by_name = {role.name: role for role in roles}
    places = 0 if any(role.use == "weight" for role in roles) else 1
    for name in weights[:places]:
        by_name[name] = replace(by_name[name], use="weight", reason="named as one")
    for name in weights[places:]:
        by_name[name] = replace(by_name[name], use="unusable", reason="a further sampling weight")
    return list(by_name.values())
