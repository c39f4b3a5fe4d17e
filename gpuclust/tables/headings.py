"""What a column's name says of it."""

import re
import unicodedata

# These patterns see a name as `words_of` gives it.
_IDENTIFIER = re.compile(
    r"^id\b|\b(id|uuid|guid|code|zip|zipcode|postcode|phone|no|nr)$"
    r"|^(customer|cust|client|user|member|account|order|invoice|product|item|store|employee"
    r"|patient|student|sample|record|transaction|serial|phone|row) ?(id|key|no|nr|num|number)$"
    r"|^(|index|idx|row|row ?names?|unnamed 0|index level 0)$|(编号|序号|[^a-z ]id)$"
)
_EARLIER_RESULT = re.compile(r"(cluster|(previous )?segment( name)?|segment clarity)( [0-9]+)?")
_DATE = re.compile(r"(?<!\bto )\bdate\b")  # "spend to date" is no date

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")


def folded(name: str) -> str:
    """A name without its letter case, extra spaces and full-width forms."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def words_of(name: str) -> str:
    """A name as lower-case words with one space between them: `InvoiceNo.` is "invoice no"."""
    return folded(_WORD_BREAK.sub(" ", name))


def names_an_identifier(name: str) -> bool:
    """Whether a column is called something like `ID`, `Invoice No` or `zip`."""
    return bool(_IDENTIFIER.search(words_of(name)))


def names_an_earlier_result(name: str) -> bool:
    """Whether a column is called like one that gpuclust adds to a table."""
    return bool(_EARLIER_RESULT.fullmatch(words_of(name)))


def names_a_date(name: str) -> bool:
    """Whether a column has the word "date" in its name."""
    return bool(_DATE.search(words_of(name)))
