"""The role of every column: the defaults, overridden by the options."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from gpuclust.segmentation.options import MOST_FEATURES, Options
from gpuclust.segmentation.reading import headings
from gpuclust.segmentation.reading.columns import Column, Reader
from gpuclust.segmentation.roles.infer_roles import Role, Use, judge
from gpuclust.tables.columns import find_listed

_USE_OF_OPTION: dict[str, Use] = {
    "features": "feature",
    "describe": "descriptive",
    "outcome": "outcome",
    "ignore": "unusable",
    "id": "identifier",
}


@dataclass(frozen=True)
class Roles:
    """Every column's role, the column that names a row, and those that add up to its value."""

    all: list[Role]
    identifier: Column | None
    value: list[Column]

    def used_as(self, *uses: Use) -> list[Role]:
        return [role for role in self.all if role.use in uses]


def assign_roles(reader: Reader, options: Options, measured: Collection[str] = ()) -> Roles:
    """Decide the roles. A table made from transactions has IDs first, and `measured` columns."""
    asked, categories = _asked(reader, options), _listed(reader, options, "categories")
    kinds = dict.fromkeys(measured, "number") | dict.fromkeys(categories, "category")
    roles: list[Role] = []
    for name in reader.table.cells.columns:
        if measured and not roles and name not in asked:
            role = Role(reader.column(name, "category"), "identifier", "given in --customer")
        elif asked.get(name) in ("ignore", "id"):
            role = Role(Column(reader.table.cells[name], "category"), "unusable", "")
        else:
            role = judge(reader, name, kinds.get(name))
        roles.append(_overridden(role, asked[name]) if name in asked else role)
    if options.features is not None or measured:
        kept = set(asked) if options.features is not None else {*asked, *measured}
        roles = [role if role.name in kept else _demoted(role) for role in roles]
    else:
        roles = _with_categories(roles)
    _check_features(roles)
    unasked = (role for role in roles if role.use == "feature" and role.name not in asked)
    reader.notes += [role.doubt for role in unasked if role.doubt]
    return Roles(roles, _identifier(roles, asked), _value(reader, options, roles))


def _listed(reader: Reader, options: Options, option: str) -> list[str]:
    if (listed := getattr(options, option)) is None:
        return []
    if option == "id":
        return [reader.find(listed, "id")]
    return find_listed(reader.table.cells.columns, listed, option)


def _asked(reader: Reader, options: Options) -> dict[str, str]:
    """For each column whose role is given, the option that gives it."""
    asked: dict[str, str] = {}
    for option in _USE_OF_OPTION:
        for name in _listed(reader, options, option):
            if asked.setdefault(name, option) != option:
                raise ValueError(
                    f"Column {name!r} is in both --{asked[name]} and --{option}, and it can have "
                    "only one role."
                )
    return asked


def _overridden(role: Role, option: str) -> Role:
    if role.obstacle:
        raise ValueError(
            f"Column {role.name!r} cannot be in --{option}: {role.obstacle.rstrip('.')}."
        )
    return replace(role, use=_USE_OF_OPTION[option], reason=f"given in --{option}", reserve=False)


def _demoted(role: Role) -> Role:
    if role.use != "feature":
        return role
    return replace(role, use="descriptive", reason="not in --features")


def _with_categories(roles: list[Role]) -> list[Role]:
    """Categories only describe, unless the table has little else."""
    numbers = sum(role.use == "feature" for role in roles)
    if sum(role.reserve for role in roles) <= 2 * numbers:
        return roles
    reason = "categories, in a table with few numbers"
    return [replace(role, use="feature", reason=reason) if role.reserve else role for role in roles]


def _check_features(roles: list[Role]) -> None:
    features = sum(role.use == "feature" for role in roles)
    if features > MOST_FEATURES:
        raise ValueError(
            f"There are {features:,} columns to segment on, and the limit is {MOST_FEATURES}. "
            "Choose with --features."
        )
    if not features:
        found = ", ".join(f"{role.name[:40]!r} ({role.reason})" for role in roles[:10])
        raise ValueError(
            f"There is no column to segment on; the table has {found}. Choose with --features or, "
            "if these are not its columns, pass --separator or --header-row."
        )


def _identifier(roles: list[Role], asked: dict[str, str]) -> Column | None:
    """The one that was given, or is named for customers, or else has the most values."""
    columns = [role.column for role in roles if role.use == "identifier"]
    named = [column for column in columns if column.name in asked] or [
        column for column in columns if headings.says(headings.CUSTOMER, column.name)
    ]
    if len(named) == 1:
        return named[0]  # spares counting the values
    counted = [(column.cells.n_unique(), column) for column in named or columns]
    distinct, best = max(counted, key=lambda pair: pair[0], default=(0, None))
    return best if best and (named or 2 * distinct > len(best.cells)) else None


def _value(reader: Reader, options: Options, roles: list[Role]) -> list[Column]:
    if listed := _listed(reader, options, "value"):
        columns = {role.name: role.column for role in roles}
        for name in listed:
            if columns[name].kind != "number":
                columns[name] = reader.column(name, "number")
                reader.checked_numbers(columns[name])
        return [columns[name] for name in listed]
    numbers = {
        role.name: role.column
        for role in roles
        if role.column.kind == "number" and role.use in ("feature", "descriptive", "outcome")
    }
    found = "monetary" if "monetary" in numbers else headings.value_column(numbers)
    return [numbers[found]] if found else []
