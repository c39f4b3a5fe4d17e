"""The role of every column: the defaults, overridden by the settings and then by the options."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.options import MOST_FEATURES, Options
from gpuclust.segmentation.reading import headings
from gpuclust.segmentation.reading.columns import Column
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.segmentation.reading.weights import scaled_weights
from gpuclust.segmentation.roles.default_features import with_default_features
from gpuclust.segmentation.roles.dropouts import with_dropouts
from gpuclust.segmentation.roles.from_settings import (
    check_labels,
    column_as_set,
    idle_weight_notes,
    match_settings,
    with_label_and_weight,
)
from gpuclust.segmentation.roles.infer_roles import Known, infer_role, is_readable
from gpuclust.segmentation.roles.labels import default_labels
from gpuclust.segmentation.roles.questions import missing_code_notes, recognise_questions
from gpuclust.segmentation.roles.role import Role, Roles, Use
from gpuclust.segmentation.settings import ColumnSettings
from gpuclust.storage.schema import RFM
from gpuclust.tables.arguments import argument
from gpuclust.tables.judge.of_table import best_identifier

_USE_OF_OPTION: dict[str, Use] = {
    "features": "feature",
    "describe": "descriptive",
    "outcome": "outcome",
    "ignore": "unusable",
    "id": "identifier",
    "weights": "weight",
}
_UNREAD: tuple[Use, ...] = ("identifier", "unusable")  # so nothing in them can cause an error


class _Given(NamedTuple):
    """A use that the user chose for a column, and the argument that says so."""

    use: Use
    given_in: str

    def role_of(self, column: Column) -> Role:
        return Role(column, self.use, f"given in {argument(self.given_in)}")


def assign_roles(
    reader: ColumnReader, options: Options, settings: Mapping[str, ColumnSettings] | None = None
) -> Roles:
    """Decide the roles. For transactions, the reader has the table of `customers.summarise`."""
    settings = match_settings(reader, settings or {})
    option_of = _options_by_column(reader, options)
    given = _given_uses(settings, option_of)
    roles = _role_of_each_column(reader, options, given, settings)
    if not options.for_transactions:
        defaults = with_default_features(roles)
        roles = [
            own if own.name in given else new for own, new in zip(roles, defaults, strict=True)
        ]
    if options.features is not None:
        roles = _features_only_among(roles, option_of)
    elif options.for_transactions:
        roles = _features_only_among(roles, {*given, *RFM})
    _check_features(roles)

    labels = default_labels([role.name for role in roles])
    roles = [
        with_label_and_weight(role, labels[role.name], settings.get(role.name, ColumnSettings()))
        for role in roles
    ]
    check_labels(roles, settings)
    if not options.for_transactions:
        roles = with_dropouts(reader, roles)
    reader.notes += _notes_on(roles, given)
    value = _value_columns(reader, options, roles)
    return Roles(roles, _identifier(roles, option_of), value, _row_weights(reader, roles))


def _notes_on(roles: list[Role], given: Collection[str]) -> list[str]:
    caveats = [
        role.caveat
        for role in roles
        if role.caveat and role.name not in given
        if role.use == "feature" or role.column.kind == "date"
    ]
    read = [role.column for role in roles if role.use not in _UNREAD]
    return [*caveats, *missing_code_notes(read), *idle_weight_notes(roles)]


def _options_by_column(reader: ColumnReader, options: Options) -> dict[str, str]:
    """For each column whose role is given, the option that gives it."""
    option_of: dict[str, str] = {}
    for option in _USE_OF_OPTION:
        listed = getattr(options, option)
        if option in ("id", "weights") and listed is not None:
            names = [reader.find_one(listed, option)]
        else:
            names = _with_their_boxes(reader, reader.find_all(listed, option), options)
        for name in names:
            if name in option_of:
                raise ValueError(
                    f"Column {name!r} is in both {argument(option_of[name])} and "
                    f"{argument(option)}, and it can have only one role."
                )
            option_of[name] = option
    return option_of


def _with_their_boxes(reader: ColumnReader, names: list[str], options: Options) -> list[str]:
    """A column that lists ticked boxes stands for those, unless it is to be read as categories."""
    as_categories = reader.find_all(options.categories, "categories")
    columns = []
    for name in names:
        boxes = [own for own, box in reader.listed_boxes.items() if box.column == name]
        columns += boxes if boxes and name not in as_categories else [name]
    return list(dict.fromkeys(columns))


def _given_uses(
    settings: Mapping[str, ColumnSettings], option_of: dict[str, str]
) -> dict[str, _Given]:
    given = {name: _Given(entry.role, "settings") for name, entry in settings.items() if entry.role}
    weights = [name for name, each in given.items() if each.use == "weight"]
    if "weights" in option_of.values():
        given |= dict.fromkeys(weights, _Given("unusable", "weights"))
    elif len(weights) > 1:
        raise ValueError(f"In the settings, both {weights[0]!r} and {weights[1]!r} weigh the rows.")
    return given | {name: _Given(_USE_OF_OPTION[each], each) for name, each in option_of.items()}


def _role_of_each_column(
    reader: ColumnReader,
    options: Options,
    given: dict[str, _Given],
    settings: Mapping[str, ColumnSettings],
) -> list[Role]:
    """The roles that are given, and the others as far as each column decides its own."""
    cells = reader.table.cells
    if options.for_transactions:
        given = {cells.columns[0]: _Given("identifier", "customer")} | given
    to_read = [
        name for name in cells.columns if name not in given or given[name].use not in _UNREAD
    ]
    known = _known_beforehand(reader, options, to_read, settings)

    roles = []
    for name in cells.columns:
        if name not in to_read:
            role = given[name].role_of(Column(cells[name], "category"))
        elif name in given and given[name].use == "weight":
            column = known.get(name)
            if not isinstance(column, Column):  # the settings say no more of it
                column = Column(cells[name], "category")
            role = given[name].role_of(_as_numbers(reader, column))
        else:
            role = infer_role(reader, name, known.get(name))
            if name in given:
                role = _overridden(reader, role, given[name])
        roles.append(role)
    return roles


def _known_beforehand(
    reader: ColumnReader, options: Options, names: list[str], settings: Mapping[str, ColumnSettings]
) -> dict[str, Known]:
    """How columns are read, where the other columns, the settings or the options show it."""
    readable = [name for name in names if is_readable(reader.table.cells[name])]
    open_names = [name for name in readable if name not in reader.computed]
    known: dict[str, Known] = dict.fromkeys(reader.computed, "computed")
    known |= recognise_questions([reader.column(name, "category") for name in open_names])
    listed = reader.find_all(options.categories, "categories")
    for name in readable:
        entry = settings.get(name, ColumnSettings())
        if name in listed:
            entry = entry.model_copy(update={"kind": "category", "answers": None})
        if entry.kind or entry.answers or entry.missing is not None:
            known[name] = column_as_set(reader, name, known.get(name), entry)
    return known


def _overridden(reader: ColumnReader, default: Role, given: _Given) -> Role:
    if default.obstacle is None:
        return given.role_of(default.column)
    obstacle = default.obstacle.rstrip(".")
    if given.given_in != "settings":
        raise ValueError(
            f"Column {default.name!r} cannot be in {argument(given.given_in)}: {obstacle}."
        )
    if given.use == "feature":
        raise ValueError(f"Column {default.name!r} cannot be a feature: {obstacle}.")
    # The settings may be those of another month's table, in which this column had more to say.
    reader.notes.append(f"{default.name} is not used: {obstacle}.")
    return default


def _features_only_among(roles: list[Role], names: Collection[str]) -> list[Role]:
    """Any other feature only describes."""
    reason = f"not in {argument('features')}"
    return [
        replace(role, use="descriptive", reason=reason)
        if role.use == "feature" and role.name not in names
        else role
        for role in roles
    ]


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
        listed = [] if options.value == [] else reader.find_all(options.value, "value")
        return [_as_numbers(reader, columns[name]) for name in listed]
    numeric = {
        role.name: role.column
        for role in roles
        if role.column.kind == "number" and role.use in ("feature", "descriptive", "outcome")
    }
    value_name = "monetary" if "monetary" in numeric else headings.value_column(numeric)
    return [numeric[value_name]] if value_name else []


def _row_weights(reader: ColumnReader, roles: list[Role]) -> Array | None:
    column = next((role.column for role in roles if role.use == "weight"), None)
    return None if column is None else scaled_weights(reader, column.name, column.numbers())


def _as_numbers(reader: ColumnReader, column: Column) -> Column:
    if column.kind == "number":
        return column
    column = replace(reader.column(column.name, "number"), label=column.label, unit=column.unit)
    reader.checked_numbers(column)  # for its note or its error
    return column
