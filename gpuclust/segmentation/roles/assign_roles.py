"""The role of every column: the defaults, overridden by the options."""

from collections.abc import Collection
from dataclasses import replace

from gpuclust.segmentation.options import MOST_FEATURES, Options
from gpuclust.segmentation.reading import headings
from gpuclust.segmentation.reading.columns import Column
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.segmentation.roles.infer_roles import Known, infer_role
from gpuclust.segmentation.roles.labels import default_labels
from gpuclust.segmentation.roles.role import Role, Roles, Use
from gpuclust.storage.schema import RFM
from gpuclust.tables.arguments import argument
from gpuclust.tables.judge.of_table import best_identifier

_USE_OF_OPTION: dict[str, Use] = {
    "features": "feature",
    "describe": "descriptive",
    "outcome": "outcome",
    "ignore": "unusable",
    "id": "identifier",
}


def assign_roles(reader: ColumnReader, options: Options) -> Roles:
    """Decide the roles. For transactions, the reader has the table of `customers.summarise`."""
    option_of = _options_by_column(reader, options)
    roles = _role_of_each_column(reader, options, option_of)
    if options.features is not None:
        roles = _features_only_among(roles, option_of)
    elif options.for_transactions:
        roles = _features_only_among(roles, {*option_of, *RFM})
    else:
        roles = _with_reserves_if_needed(roles)
    _check_features(roles)
    roles = _labelled(roles)

    for role in roles:
        is_in_doubt = role.use == "feature" or role.column.kind == "date"
        if role.caveat and is_in_doubt and role.name not in option_of:
            reader.notes.append(role.caveat)
    return Roles(roles, _identifier(roles, option_of), _value_columns(reader, options, roles))


def _options_by_column(reader: ColumnReader, options: Options) -> dict[str, str]:
    """For each column whose role is given, the option that gives it."""
    option_of: dict[str, str] = {}
    for option in _USE_OF_OPTION:
        if option == "id" and options.id is not None:
            names = [reader.find_one(options.id, option)]
        else:
            names = reader.find_all(getattr(options, option), option)
        for name in names:
            if name in option_of:
                raise ValueError(
                    f"Column {name!r} is in both {argument(option_of[name])} and "
                    f"{argument(option)}, and it can have only one role."
                )
            option_of[name] = option
    return option_of


def _role_of_each_column(
    reader: ColumnReader, options: Options, option_of: dict[str, str]
) -> list[Role]:
    """The roles as far as each column decides its own."""
    names = reader.table.cells.columns
    known: dict[str, Known] = {}
    customer = None
    if options.for_transactions:
        known = dict.fromkeys(reader.computed, "computed")
        customer = names[0]
    for name in reader.find_all(options.categories, "categories"):
        known[name] = "categories"

    roles = []
    for name in names:
        option = option_of.get(name)
        if option in ("ignore", "id"):
            # These are not read at all, so nothing in them can cause an error.
            role = _given_in(option, Column(reader.table.cells[name], "category"))
        elif option is not None:
            role = _overridden(infer_role(reader, name, known.get(name)), option)
        elif name == customer:
            reason = f"given in {argument('customer')}"
            role = Role(reader.column(name, "category"), "identifier", reason)
        else:
            role = infer_role(reader, name, known.get(name))
        roles.append(role)
    return roles


def _given_in(option: str, column: Column) -> Role:
    return Role(column, _USE_OF_OPTION[option], f"given in {argument(option)}")


def _overridden(default: Role, option: str) -> Role:
    if default.obstacle:
        raise ValueError(
            f"Column {default.name!r} cannot be in {argument(option)}: "
            f"{default.obstacle.rstrip('.')}."
        )
    return _given_in(option, default.column)


def _features_only_among(roles: list[Role], names: Collection[str]) -> list[Role]:
    """Any other feature only describes."""
    reason = f"not in {argument('features')}"
    return [
        replace(role, use="descriptive", reason=reason)
        if role.use == "feature" and role.name not in names
        else role
        for role in roles
    ]


def _with_reserves_if_needed(roles: list[Role]) -> list[Role]:
    """Categories only describe, unless the table has little else."""
    features = sum(role.use == "feature" for role in roles)
    reserves = sum(role.in_reserve for role in roles)
    if reserves <= 2 * features:
        return roles
    reason = "categories, in a table with few numbers"
    return [
        replace(role, use="feature", reason=reason) if role.in_reserve else role for role in roles
    ]


def _labelled(roles: list[Role]) -> list[Role]:
    labels = default_labels([role.name for role in roles])
    labelled = []
    for role in roles:
        label = labels[role.name]
        column = replace(role.column, label=label.text, unit=label.unit)
        labelled.append(replace(role, column=column))
    return labelled


def _check_features(roles: list[Role]) -> None:
    features = sum(role.use == "feature" for role in roles)
    if features > MOST_FEATURES:
        raise ValueError(
            f"There are {features:,} columns to segment on, and the limit is {MOST_FEATURES}. "
            f"Choose with {argument('features')}."
        )
    if features == 0:
        examples = ", ".join(f"{role.name[:40]!r} ({role.reason})" for role in roles[:10])
        raise ValueError(
            f"There is no column to segment on; the table has {examples}. Choose with "
            f"{argument('features')} or, if these are not its columns, pass "
            f"{argument('separator')} or {argument('header_row')}."
        )


def _identifier(roles: list[Role], option_of: dict[str, str]) -> Column | None:
    """The identifier that was given, or else the one that best names the rows."""
    columns = {role.name: role.column for role in roles if role.use == "identifier"}
    for name, column in columns.items():
        if name in option_of:
            return column
    best = best_identifier([column.cells for column in columns.values()])
    return None if best is None else columns[best.name]


def _value_columns(reader: ColumnReader, options: Options, roles: list[Role]) -> list[Column]:
    """The columns whose sum is a customer's worth: those listed, or one that is called so."""
    if options.value is not None:
        columns = {role.name: role.column for role in roles}
        listed = reader.find_all(options.value, "value")
        return [_as_numbers(reader, columns[name]) for name in listed]
    numeric = {
        role.name: role.column
        for role in roles
        if role.column.kind == "number" and role.use in ("feature", "descriptive", "outcome")
    }
    value_name = "monetary" if "monetary" in numeric else headings.value_column(numeric)
    return [numeric[value_name]] if value_name else []


def _as_numbers(reader: ColumnReader, column: Column) -> Column:
    if column.kind == "number":
        return column
    column = reader.column(column.name, "number")
    reader.checked_numbers(column)  # for its note or its error
    return column
