"""Writing SQL: a chain of steps, and Python's values as names and literals."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from gpuclust.tables.table import unused_names

DIGITS = "'0123456789'"
ROW = "segment_row"  # numbers the rows of a table, to join what is worked out back to them


@dataclass
class Query:
    """Common table expressions, in order.

    Attributes:
        taken: The names of the user's tables, which a step of the same name would hide, and of the
            steps so far.
    """

    taken: list[str]
    steps: list[str] = field(default_factory=list)

    def add(self, name: str, comment: str, body: str, columns: Iterable[str] = ()) -> str:
        """Add a step, and return its name. The comment must hold none of the user's text."""
        (name,) = unused_names(self.taken, [name])
        self.taken.append(name)
        listed = ", ".join(columns)
        heading = f"{name} ({listed})" if listed else name
        # Otherwise SQLite copies each step's expressions into the next, once for each use.
        self.steps.append(f"-- {comment}\n{heading} AS MATERIALIZED (\n{body}\n)")
        return name

    def select(self, name: str, comment: str, columns: Mapping[str, str], *clauses: str) -> str:
        """Add a step that selects these expressions, by their aliases."""
        return self.add(name, comment, select(columns, *clauses))

    def lookup(
        self, name: str, comment: str, key: str, columns: Mapping[str, str], *clauses: str
    ) -> str:
        """Add a step with one row for each key, for another to be joined to.

        SQLite 3.40 guesses that each step has fewer rows than the last, and so at the end of a
        chain joins without an index, in quadratic time. Grouping resets its guess.
        """
        aggregates = {alias: f"max({value})" for alias, value in columns.items()}
        return self.select(name, comment, {key: key} | aggregates, *clauses, f"GROUP BY {key}")

    def ending_in(self, statement: str) -> str:
        """The whole query."""
        return "WITH\n" + ",\n\n".join(self.steps) + f"\n\n{statement};\n"


def select(columns: Mapping[str, str], *clauses: str) -> str:
    """A SELECT statement with a line for each column and each clause."""
    listed = [
        alias if alias == value else f"{value} AS {alias}" for alias, value in columns.items()
    ]
    return "\n  ".join(["  SELECT\n    " + ",\n    ".join(listed), *clauses])


def unchanged(*aliases: str) -> dict[str, str]:
    """Columns that pass through a step."""
    return {alias: alias for alias in aliases}


def case(branches: Iterable[tuple[str, str]], otherwise: str | None = None, of: str = "") -> str:
    """A CASE expression: over conditions, or over the values `of` an expression."""
    parts = [f"WHEN {condition} THEN {value}" for condition, value in branches]
    if not parts:
        return otherwise or "NULL"
    if otherwise is not None:
        parts.append(f"ELSE {otherwise}")
    between = " " if sum(map(len, parts)) < 90 else "\n      "
    return between.join([f"CASE {of}".rstrip(), *parts]) + " END"


def quoted_name(name: str) -> str:
    """A table's or a column's name, whatever it holds."""
    return '"' + _without_nul(name).replace('"', '""') + '"'


def quoted_text(text: str) -> str:
    """A string literal, whatever it holds."""
    return "'" + _without_nul(text).replace("'", "''") + "'"


def _without_nul(text: str) -> str:
    return text.replace("\0", "\ufffd")  # it would end the query, and no escape for it is shared


def one_of(texts: Iterable[str]) -> str:
    """The list that follows IN."""
    return "(" + ", ".join(map(quoted_text, texts)) + ")"


def double(number: float) -> str:
    """A float with all its digits. Without an exponent, DuckDB would read a decimal type."""
    text = repr(float(number))
    return text if "e" in text else f"{text}e0"


def replaced(text: str, replacements: Mapping[str, str]) -> str:
    """Text after these replacements, in order."""
    for old, new in replacements.items():
        text = f"replace({text}, {quoted_text(old)}, {quoted_text(new)})"
    return text


def is_digits(text: str) -> str:
    """Whether text is one or more digits. SQLite has no regular expressions."""
    return f"({text} <> '' AND trim({text}, {DIGITS}) = '')"
