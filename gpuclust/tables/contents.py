"""What a file holds, by its first bytes, since exports often have the wrong suffix."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, Literal, NamedTuple

import pyarrow as pa

# What the decompressors raise for a damaged file. Those of gzip, bzip2 and Arrow are OSErrors.
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)

_DECOMPRESSORS: dict[bytes, Callable[[io.BufferedReader], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
    rb"\x04\x22\x4d\x18": lambda file: pa.CompressedInputStream(file, "lz4"),
}
_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_PARTS_OF_WORKBOOKS = {"[Content_Types].xml", "content.xml"}

_UNPACK = "Unpack it first."
_EXPORT = "Save its table as CSV or Parquet."
_RESAVE = "Open it in a spreadsheet, and save it as .xlsx or CSV."
_MARKUP = rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table|head|meta|style|body|div)[\s>]"
# A pattern for the first bytes of each kind of file that is not read, and what to say of it.
_OTHER_KINDS = {
    rb"7z\xbc\xaf": f"a 7-Zip archive. {_UNPACK}",
    rb"Rar!\x1a": f"a RAR archive. {_UNPACK}",
    rb"(?s).{257}ustar[\x00 ]": f"a tar archive. {_UNPACK}",
    rb"\x1f\x9d": f"compressed with `compress`. {_UNPACK}",
    rb"PAR1\x15": "a Parquet file. It is read uncompressed, under a name that ends in .parquet.",
    rb"\x93NUMPY": "a NumPy array. It is read uncompressed, under a name that ends in .npy.",
    rb"ARROW1\x00": f"an Arrow or Feather file. {_EXPORT}",
    rb"SQLite format 3\x00": f"an SQLite database. {_EXPORT}",
    rb"\$FL[23]@": f"an SPSS file. {_EXPORT}",
    rb"%PDF-": f"a PDF document. {_EXPORT}",
    rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:': f"JSON. {_EXPORT}",
    _MARKUP: f"a web page or XML. {_RESAVE}",
    rb"MIME-Version:": f"a web archive. {_RESAVE}",
}


class Contents(NamedTuple):
    """An open file, decompressed."""

    kind: Literal["text", "workbook"]
    file: io.BufferedReader


@contextmanager
def contents_of(path: Path) -> Iterator[Contents]:
    """Open a text table or a workbook, which may be compressed.

    Raises:
        ValueError: The file is of another kind, or proves to be damaged inside the block.
    """
    with ExitStack() as opened:
        file = opened.enter_context(path.open("rb"))
        try:
            if unpacked := _unpacked(file, path.name):
                file = opened.enter_context(io.BufferedReader(unpacked))
            yield Contents(_kind_of(file.peek(), path.name), file)
        except _DAMAGE as error:
            raise ValueError(f"Cannot read {path.name}, which may be damaged: {error}") from error


def _unpacked(file: io.BufferedReader, name: str) -> Any:
    """A stream of what a compressed file holds, or None for any other file."""
    start = file.peek()
    for signature, decompressor in _DECOMPRESSORS.items():
        if re.match(signature, start):
            return decompressor(file)
    if not start.startswith(_ZIP):
        return None
    if zipfile.is_zipfile(file):
        archive = zipfile.ZipFile(file)
        if _PARTS_OF_WORKBOOKS.isdisjoint(archive.namelist()):
            return _only_member(archive, name)
    file.seek(0)
    return None


def _only_member(archive: zipfile.ZipFile, name: str) -> Any:
    # macOS adds hidden files to the archives that it makes.
    members = [
        member.filename
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]
    if len(members) != 1:
        raise ValueError(
            f"{name} is a zip archive of {len(members):,} files. Unpack it, and name the one that "
            "holds the table."
        )
    try:
        return archive.open(members[0])
    except RuntimeError as error:  # a password, or a rare method of compression
        raise ValueError(f"Cannot open the zip archive {name}: {error}. {_UNPACK}") from error


def _kind_of(start: bytes, name: str) -> Literal["text", "workbook"]:
    if start.startswith((_ZIP, _OLD_EXCEL)):
        return "workbook"
    for signature, description in _OTHER_KINDS.items():
        if re.match(signature, start):
            raise ValueError(f"{name} is {description}")
    return "text"
