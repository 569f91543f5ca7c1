"""What a workbook's reader does not tell of a sheet: how far it reaches, its merged cells and its doubtful formulas.

The reader sets memory aside for every cell up to the last, so this comes first.
"""

import posixpath
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from string import ascii_uppercase, digits
from xml.etree import ElementTree
from xml.parsers import expat

from polareval._core import limits


def letters_of(column: int) -> str:
    return (letters_of(column // 26 - 1) if column >= 26 else "") + ascii_uppercase[column % 26]


def _place(address: str) -> tuple[int, int]:
    """The row and the column of a cell such as `B7`, from 0."""
    letters, column = address.rstrip(digits), 0
    for letter in letters:
        column = 26 * column + ord(letter) - 64
    return int(address[len(letters) :]) - 1, column - 1


@dataclass
class SheetLayout:
    """Rows and columns count from 0."""

    merged: list[tuple[int, int, int]] = field(default_factory=list)  # a column, and its first and last row
    doubtful: list[tuple[int, int]] = field(default_factory=list)  # the cells whose formulas may have no result
    awaits_calculation: bool = False  # as a file does that a script wrote
    height: int = 0
    width: int = 0

    def reach(self, row: int, column: int) -> None:
        if row >= self.height or column >= self.width:
            self.height, self.width = max(self.height, row + 1), max(self.width, column + 1)
            problem = f"with cell {letters_of(column)}{row + 1}, a sheet spans {self.height * self.width:,} cells"
            limits.CELLS.check(self.height * self.width, problem, "Clear stray cells, or save the table as CSV.")


def _parse(book: zipfile.ZipFile, part: str, start: Callable[[str, dict[str, str]], None]) -> None:
    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    with book.open(part) as file:
        parser.ParseFile(file)


def check_size(path: Path, parts: str) -> None:
    """Of the parts whose names match that pattern."""
    with zipfile.ZipFile(path) as book:
        for size in (part.file_size for part in book.infolist() if re.search(parts, part.filename)):
            limits.UNPACKED.check(size, f"a part of it unpacks to {size:,} bytes", "Save the table as CSV.")


def xlsx_layout(path: Path, sheet: str) -> SheetLayout:
    layout, cell = SheetLayout(), dict[str, str]()

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal cell
        tag = tag.rpartition(":")[2]
        if tag == "c":
            cell = attributes
        elif tag in ("v", "is", "f") and "r" in cell:  # a cell with a style alone takes no room
            layout.reach(*(place := _place(cell["r"])))
            if tag == "f" and cell.get("t") != "str":
                layout.doubtful.append(place)
        elif tag == "mergeCell":
            (top, column), (bottom, _) = map(_place, (attributes["ref"].split(":") * 2)[:2])
            layout.merged.append((column, top, bottom))
        elif tag == "extLst":  # its rules hold formulas of no cell
            cell = {}

    with zipfile.ZipFile(path) as book:
        contents, links = (
            ElementTree.fromstring(book.read(f"xl/{name}")) for name in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        own = next(entry.attrib for entry in contents.iterfind(".//{*}sheet") if entry.get("name") == sheet)
        link = next(value for key, value in own.items() if key.endswith("}id"))
        part = posixpath.join("/xl", next(each.attrib["Target"] for each in links if each.get("Id") == link))[1:]
        layout.awaits_calculation = contents.find(".//{*}calcPr[@fullCalcOnLoad='1']") is not None
        check_size(path, re.escape(part))
        _parse(book, part, start)
    return layout


def ods_layouts(path: Path) -> dict[str, SheetLayout]:
    """Of every sheet, since the reader loads them all. A doubtful cell is one whose formula failed."""
    layouts, layout = dict[str, SheetLayout](), SheetLayout()
    row = next_row = column = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal layout, row, next_row, column
        if tag == "table:table":
            layout, next_row = layouts.setdefault(attributes["table:name"], SheetLayout()), 0
        elif tag == "table:table-row":
            row, next_row, column = next_row, next_row + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            if attributes.get("calcext:value-type") == "error":
                layout.doubtful.append((row, column))
            if "table:number-rows-spanned" in attributes:
                layout.merged.append((column, row, row + int(attributes["table:number-rows-spanned"]) - 1))
            column += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes:
                layout.reach(next_row - 1, column - 1)

    with zipfile.ZipFile(path) as book:
        _parse(book, "content.xml", start)
    return layouts
