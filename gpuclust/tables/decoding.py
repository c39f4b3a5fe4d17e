"""From bytes to text, strictly: nothing is replaced, and no encoding is guessed."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager

from gpuclust.tables.arguments import argument

_SHOWN_BYTES = 20  # before a byte that cannot be decoded, so that the user can find it


@contextmanager
def decoded(file: io.BufferedReader, encoding: str, name: str) -> Iterator[io.TextIOWrapper]:
    """The file as text without a byte-order mark, in which every line ends in a line feed.

    Raises:
        ValueError: Something that is read inside the block is not in the encoding.
    """
    try:
        codec = codecs.lookup(encoding).name
        text = io.TextIOWrapper(file, "utf-8-sig" if codec == "utf-8" else codec, errors="strict")
    except LookupError:
        raise ValueError(f"The encoding {encoding!r} is unknown. {_advice()}") from None
    # These two faults are made of valid characters, so decoding would let them pass.
    start = file.peek()
    if start.startswith(codecs.BOM_UTF8) and not codec.startswith("utf-8"):
        raise _not_in_encoding(name, encoding, "it starts with the mark of utf-8")
    if b"\0" in start.partition(b"\n")[0] and not codec.startswith(("utf-16", "utf-32")):
        raise _not_in_encoding(name, encoding, "it holds zero bytes, as utf-16 does")
    try:
        with text:
            yield text
    except UnicodeDecodeError as error:
        shown = error.object[max(error.start - _SHOWN_BYTES, 0) : error.end]
        raise _not_in_encoding(name, encoding, f"it holds {repr(shown)[1:]}") from error
    except UnicodeError as error:
        raise _not_in_encoding(name, encoding, str(error)) from error


def _not_in_encoding(name: str, encoding: str, evidence: str) -> ValueError:
    return ValueError(f"{name} is not {encoding} text: {evidence}. {_advice()}")


def _advice() -> str:
    return (
        f"Name the file's encoding with {argument('encoding')}. The usual ones besides utf-8 are "
        "cp1252 (Western), big5 (Traditional Chinese), gb18030 (Simplified Chinese), shift_jis "
        "(Japanese) and utf-16 (Excel's Unicode text)."
    )
