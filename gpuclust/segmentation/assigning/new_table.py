"""Reading a new table as a model's own was read."""

from dataclasses import dataclass, field, replace
from datetime import date

from gpuclust.segmentation.assigning import drift
from gpuclust.segmentation.assigning.match_columns import match_columns
from gpuclust.segmentation.options import ReadOptions
from gpuclust.segmentation.reading.columns import Column
from gpuclust.segmentation.reading.customers import summarise
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.segmentation.reading.source import Source, open_source
from gpuclust.segmentation.reading.transactions import Log, as_date, read_log
from gpuclust.storage.schema import Feature, NumberFeature, Purchases, SegmentsModel
from gpuclust.tables.arguments import argument, setting
from gpuclust.tables.text import count

_ENOUGH_OF_WINDOW = 0.9


@dataclass
class NewTable:
    """A table on its way to a model's features, and the warnings that it has raised so far."""

    model: SegmentsModel
    reader: ColumnReader
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def open(cls, model: SegmentsModel, source: Source, options: ReadOptions) -> "NewTable":
        return cls(model, _reader(model, source, options))

    def summarise_transactions(
        self, plan: Purchases, history: "Source | None", as_of: date | str | None
    ) -> date:
        """Replace the transactions by a row for each customer. Returns the window's last day."""
        own_plan = _in_own_names(plan, self.reader)
        log = _read_log(self.reader, own_plan)
        if history is not None:
            log = self._with_history(log, plan, history)

        if as_of is not None:
            last_day = as_date(as_of)
        elif log.last_day == plan.last_date:
            last_day = plan.as_of  # so that the model's own transactions give its own segments
        else:
            last_day = log.last_day
        customers = summarise(log, own_plan, last_day, self.reader.notes)
        self.reader = replace(self.reader, table=customers)

        days_covered = (last_day - log.first_day).days + 1
        if days_covered < _ENOUGH_OF_WINDOW * plan.window_days:
            self.warnings.append(
                f"The transactions cover {count(days_covered, 'day')} of the model's "
                f"{plan.window_days:,}, so customers with earlier purchases look smaller than they "
                f"are. Add the earlier transactions with {argument('history')}."
            )
        return last_day

    def _with_history(self, log: Log, plan: Purchases, history: Source) -> Log:
        reader = _reader(self.model, history, self.reader.options)
        earlier = _read_log(reader, _in_own_names(plan, reader))
        self.reader.notes += [f"In the history: {note}" for note in reader.notes]
        lacking = log.count_lacking(earlier)
        if lacking:
            self.warnings.append(
                f"Left out {count(lacking, 'transaction')} of the history that the new table "
                f"lacks: the history counts only before that table's first day, {log.first_day}."
            )
        return log.preceded_by(earlier)

    def feature_columns(self, allow_missing: bool) -> list[Column | None]:
        """A column for each of the model's features, or None, with warnings on drift."""
        cells = self.reader.table.cells
        needed = [feature.column for feature in self.model.features]
        table_names, complaint = match_columns(cells.columns, needed)
        if complaint:
            if not table_names:
                raise ValueError(complaint)
            if not allow_missing:
                raise ValueError(
                    f"{complaint} To assign from the other columns, pass "
                    f"{setting(allow_missing=True)}."
                )
            self.warnings.append(f"{complaint} Every row counts as missing there.")

        return [
            self._read_feature(feature, table_names[feature.column])
            if feature.column in table_names
            else None
            for feature in self.model.features
        ]

    def _read_feature(self, feature: Feature, name: str) -> Column:
        if isinstance(feature, NumberFeature):
            column = self.reader.column(name, feature.type)
            column = replace(column, missing_codes=tuple(feature.no_answers))
            self.warnings += drift.number_warnings(feature, self.reader.checked_numbers(column))
        else:
            # A scale is read as categories too, so that answers which are not on it show.
            column = self.reader.column(name, "tick" if feature.type == "tick" else "category")
            column = replace(column, missing_codes=tuple(feature.missing_codes))
            self.warnings += drift.category_warnings(feature, column)
        return column


def _reader(model: SegmentsModel, source: Source, options: ReadOptions) -> ColumnReader:
    table = open_source(source, options)
    return ColumnReader(table, options, model.decimal, model.date_orders, notes=list(table.notes))


def _in_own_names(plan: Purchases, reader: ColumnReader) -> Purchases:
    """The plan, with its columns spelled as the reader's table spells them."""
    needed = [plan.customer, plan.date, *plan.amount]
    if plan.invoice:
        needed.append(plan.invoice)
    table_names, complaint = match_columns(reader.table.cells.columns, needed)
    if complaint:
        raise ValueError(f"The model was made from transactions. {complaint}")
    renamed = {
        "customer": table_names[plan.customer],
        "date": table_names[plan.date],
        "amount": [table_names[name] for name in plan.amount],
        "invoice": table_names[plan.invoice] if plan.invoice else None,
    }
    return plan.model_copy(update=renamed)


def _read_log(reader: ColumnReader, plan: Purchases) -> Log:
    return read_log(reader, plan.customer, plan.date, plan.amount, plan.invoice)
