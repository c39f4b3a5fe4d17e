"""Quotes, uneven rows, encodings, compression, and headers of other shapes."""

import bz2
import csv
import gzip
import io
import lzma
import tarfile
import zipfile

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gpuclust.tables import delimited
from gpuclust.tables.read import read_table
from gpuclust.tables.table import question_and_item

HEADER = "name,x,y\n"
BODY = "".join(f"row{j},{j % 7}.5,{j % 5}\n" for j in range(150))  # more than the sample
CLEAN = HEADER + BODY


@pytest.fixture(params=["one block", "many blocks"])
def _blocks(request, monkeypatch):
    if request.param == "many blocks":
        monkeypatch.setattr(delimited, "_BLOCK", 200)


@pytest.mark.usefixtures("_blocks")
@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (r'"a \" b"', 'a " b'),
        (r'"say \"hi\", then \\ go"', 'say "hi", then \\ go'),
        (r'"a \", b"', 'a ", b'),
        (r'"12\""', '12"'),
        (r'"C:\data\"', "C:\\data\\"),
        (r"C:\new\table", r"C:\new\table"),
        (r'"{""a"": ""x\""y""}"', r'{"a": "x\"y"}'),
        ('5" nail', '5" nail'),
        (' "a, b"', "a, b"),
        ('  "a, ""b""" ', 'a, "b"'),
        ('"a, ""b"", "', 'a, "b", '),
        ('"1 Main St, Flat 2, Rear\nLeeds"', "1 Main St, Flat 2, Rear\nLeeds"),
    ],
)
def test_quotes_as_they_are_written(table_of, typed, meant):
    row = f'{typed},{typed},"3"\n'
    for text, first in [(HEADER + row + BODY + row, 0), (CLEAN + row + row, 150)]:
        table = table_of(text)
        assert table.cells.height == 152
        assert table.cells.row(first) == table.cells.row(-1) == (meant, meant, "3")


@settings(max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.lists(st.text('ab", \né', max_size=5), max_size=2), min_size=1, max_size=30),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
@pytest.mark.usefixtures("_blocks")
def test_what_pythons_writer_writes_is_read_back(table_of, tails, quoting):
    rows = [[f"row{j}", *tail] for j, tail in enumerate(tails)]
    text = io.StringIO()
    csv.writer(text, quoting=quoting).writerows(rows)
    cells = table_of(CLEAN + text.getvalue()).cells[150:].fill_null("")
    assert cells.rows() == [(*row, "", "")[:3] for row in rows]


@pytest.mark.usefixtures("_blocks")
def test_uneven_rows_keep_their_places(table_of):
    rows = '"Ash, é",1,2\n"Elm"\n"Yew ""a""\nb",3,"4",\n"",5\nFir,6,7, ,\n'
    expected = [("Ash, é", "1", "2"), ("Elm", None, None), ('Yew "a"\nb', "3", "4")]
    expected += [("", "5", None), ("Fir", "6", "7")]
    text = CLEAN + rows * 10 + "Oak,8\n" * 100
    table = table_of(text.rstrip())
    assert table.cells[150:].rows() == expected * 10 + [("Oak", "8", None)] * 100
    assert table.row_numbers.tolist() == list(range(2, 302))
    with pytest.raises(ValueError, match="Row 302 has 5 cells"):
        table_of(text + '"Yew",1,5,,6\nFir,2,3\n')


@pytest.mark.usefixtures("_blocks")
@pytest.mark.parametrize(
    "rows",
    [
        '"Yew,1,5\nFir,2,3\nOak",4,5\n',
        '",1,5\n",2,3\n',  # ditto marks
        '"nail 5"",1,5\n"Fir",2,3\n',
        'Yew,"1,5\nFir,2,"3"\n',
        'Yew,1,"5\n',
        '"Yew,1,5\n',
        'Yew,1,"5\n' + BODY,
    ],
    ids=range(7),
)
def test_a_stray_quote_hides_no_rows(table_of, rows):
    with pytest.raises(ValueError, match="Row 152 has a stray double quote"):
        table_of(CLEAN + rows + BODY[:120])
    with pytest.raises(ValueError, match="Row 2 has a stray double quote"):
        table_of(HEADER + rows + BODY)


def test_a_cell_that_quotes_rows_is_kept_with_a_note(table_of):
    table = table_of(CLEAN + '"Sent:\na,1,2\nb,3,4\nThanks",5,6\n')
    assert table.cells.height == 151
    assert "row 152 holds lines that look like rows" in table.notes[0]


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("cp1252", "café"),
        ("big5", "許功蓋"),  # each ends in the byte of a backslash
        ("gb18030", "会员"),
        ("shift_jis", "表ソ"),
        ("utf-16", "é"),
        ("utf-16-le", "e"),
        ("utf-32", "é"),
    ],
)
def test_other_encodings_are_refused_until_named(table_of, encoding, word):
    content = f'{CLEAN}{BODY * 10}"{word}",1,2\n'.encode(encoding)
    with pytest.raises(ValueError, match=r"`encoding`.*cp1252.*big5.*gb18030.*shift_jis.*utf-16"):
        table_of(content)
    assert table_of(content, encoding=encoding).cells.row(-1) == (word, "1", "2")


@pytest.mark.parametrize(
    ("saved", "named"), [("utf-8-sig", "cp1252"), ("utf-8", "utf-16"), ("utf-8", "klingon")]
)
def test_a_wrongly_named_encoding_is_refused(table_of, saved, named):
    with pytest.raises(ValueError, match="`encoding`"):
        table_of(CLEAN.encode(saved), encoding=named)


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def tarred(content):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        member = tarfile.TarInfo("t.csv")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pa.compress(content, "zstd", asbytes=True),
    "lz4": lambda content: pa.compress(content, "lz4", asbytes=True),
    "zip": lambda content: zipped(**{"t.csv": content, "__MACOSX/._t.csv": b"\0"}),
}


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_files_are_read_under_any_name(table_of, suffix):
    content = COMPRESSORS[suffix](CLEAN.encode())
    for name in (f"t.csv.{suffix}", "t.csv"):
        assert table_of(content, name).cells.equals(table_of(CLEAN).cells)
    with pytest.raises(ValueError, match="Cannot read half"):
        table_of(content[: len(content) // 2], f"half.{suffix}")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped(a=CLEAN, b=CLEAN), "zip archive of 2 files"),
        (tarred(CLEAN.encode()), "tar archive"),
        (b"7z\xbc\xaf\x27\x1c", "7-Zip"),
        ("<html><table><tr><td>1,2</td></tr>\n", "web page"),
        ('[{"x": 1, "y": 2},\n{"x": 3, "y": 4}]', "JSON"),
    ],
    ids=lambda value: value if len(value) < 25 and isinstance(value, str) else "",
)
def test_other_kinds_of_file_are_named(table_of, content, message):
    with pytest.raises(ValueError, match=message):
        table_of(content, "t.xls")


@pytest.mark.parametrize("delimiter", [" ", ",", "\t", ";", ", "])
@pytest.mark.parametrize("header", ["x y z", "x,y,z", "x, y, z", "x\ty\tz", "A first run\nx y z"])
def test_numpys_commented_header_names_the_columns(tmp_path, rng, header, delimiter):
    values = rng.normal(size=(8, 3))
    np.savetxt(tmp_path / "t.txt", values, header=header, delimiter=delimiter, footer="The end")
    table = read_table(tmp_path / "t.txt")
    assert table.header == ("x", "y", "z")
    assert [[float(cell) for cell in row] for row in table.cells.rows()] == values.tolist()


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("# made on a rainy day\n1 2 3\n4 5 6\n", None),
        ("# a b c\nx y z\n1 2 3\n4 5 6\n", ("x", "y", "z")),
        ("#,x,y\n1,2,3\n4,5,6\n", ("#", "x", "y")),
        ("# of visits,x\n1,2\n4,5\n", ("# of visits", "x")),
        ('"x","y"\n"9",1.5,2\n"4",2.5,3\n', ("", "x", "y")),
        ('"x","y"\n"1",15,2\n"2",25,3\n', ("", "x", "y")),
        ("Store name\tx\nStore 12\t3\nStore 14\t5\n", ("Store name", "x")),
        ("Store name,x\nStore 12,3\nStore 14,5\n", ("Store name", "x")),
        ("x y\n1,5 2,5\n3,5 4,5\n", ("x", "y")),
        ("% x y\n1 2\n3 4\n", ("x", "y")),
        ("Sales,,Draft\n,x,y\na,1,2\nb,4,5\n", ("", "x", "y")),
        ('Q1,Q2\nAge?,Pay?\n"{""ImportId"":1}","{""ImportId"":2}"\n1,2\n3,4\n', ("Q1", "Q2")),
        ("x,y\n1,2\n3,4\n\0\0", ("x", "y")),
        ("x,y\n1,2,,\n4,5,,\n", ("x", "y")),
        ("Sales,,\n,x,y\na,1,2\nb,4,5\n", ("", "x", "y")),
        ("Sales,,Draft\nid,Response,y\n7,1,2\n9,0,5\n", ("id", "Response", "y")),
        ("id,Member?,Rate us,\n,Response,Price,Staff\n7,No,1,2\n9,Yes,4,5\n", "survey"),
        ("Our survey\nid,Member?,Rate us,\n,,Price,Staff\n7,No,1,2\n9,Yes,4,5\n", "survey"),
        ("id,Member?,Rate us,\n,Response,Price,Staff\na,No,Low,High\nb,No,Low,Low\n", "survey"),
    ],
)
def test_headers_of_other_shapes(table_of, text, header):
    if header == "survey":
        header = ("id", "Member?", "Rate us - Price", "Rate us - Staff")
    table = table_of(text)
    assert (table.header, table.cells.height) == (header, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,5,2,5\n3,5,4,5\n", "decimal commas"),
        ("name,x\na,1,5\nb,2,25\n", "Row 2 has 3 cells"),
        ("id,x\n1,200,5\n2,300,7\n", "Row 2 has 3 cells"),
        ("net pay age\n1.5 20\n2.5 30\n", "Row 1 has 3 names"),
    ],
)
def test_names_that_do_not_fit_their_columns_are_refused(table_of, text, message):
    with pytest.raises(ValueError, match=message):
        table_of(text)


def test_a_public_surveys_two_header_rows(shared_data):
    path = shared_data / "tables" / "starwars.csv.gz"
    table = read_table(path, encoding="latin-1")
    assert table.cells.shape == (1186, 38)
    assert table.header == read_table(path, encoding="latin-1", header_row=1).header
    assert table.header[33] == "Gender"
    question, item = question_and_item(table.header[28])
    assert (question[:12], item) == ("Please state", "Yoda")
