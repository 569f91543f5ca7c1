"""Formulas that a workbook holds no result for. Its reader gives them as empty cells, or as zeros."""

import posixpath
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import polars as pl

_FORMULA = r"<c\b([^>]*)><f\b[^>]*?(?:/>|>[^<]*</f>)(?:<v>([^<]*))?"


def _part(book: zipfile.ZipFile, sheet: str) -> str:
    entries = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    own = next(entry.attrib for entry in entries if entry.get("name") == sheet)
    link = next(value for key, value in own.items() if key.endswith("}id"))
    links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    return posixpath.join("/xl", next(each.attrib["Target"] for each in links if each.get("Id") == link))[1:]


def uncalculated(path: Path, sheet: str) -> pl.Series:
    """The addresses of an .xlsx sheet's formulas that a script wrote and no spreadsheet program has worked out."""
    with zipfile.ZipFile(path) as book:
        content, is_pending = book.read(_part(book, sheet)), b'fullCalcOnLoad="1"' in book.read("xl/workbook.xml")
    if b"</f>" not in content:
        return pl.Series(dtype=pl.String)
    found = pl.Series([content.decode()]).str.extract_all(_FORMULA).explode().drop_nulls()
    tags, results = found.str.extract(_FORMULA, 1), found.str.extract(_FORMULA, 2).fill_null("")
    lacking = (results == "") & ~tags.str.contains('t="str"')
    if is_pending and results.is_in(["", "0"]).all():  # XlsxWriter saves 0 for every formula
        lacking |= results == "0"
    return tags.filter(lacking).str.extract(r'\br="(\w+)"')


def has_errors(path: Path) -> bool:
    """Whether a formula of an .ods file failed, which leaves empty text as its value."""
    with zipfile.ZipFile(path) as book:
        return b'value-type="error"' in book.read("content.xml")
