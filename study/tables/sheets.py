"""Find a table in a text or Excel file as people save them, and hand out its rows."""

import csv
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from shoalmap.study.errors import StudyError
from shoalmap.study.tables.cells import fold
from shoalmap.study.tables.headers import Heading, is_units, split_header, tecplot_names
from shoalmap.study.tables.rows import (
    MARKS,
    SPACES,
    count_words,
    is_comment,
    is_rule,
    split_row,
    with_plain_bars,
)
from shoalmap.study.tables.text import is_utf16

Row = tuple[int, list[str]]
"""A row's number as a spreadsheet shows it, and its cells."""

_HEADER_WITHIN = 200
_PADDING = " \t\r\n\0\xa0\u200b\ufeff"


@dataclass
class Sheet:
    """A header, and the rows below it. They can be gone through once."""

    place: str
    """The file's name, and the worksheet's."""
    headings: list[Heading]
    rows: Iterator[Row]
    separator: str | None
    """None in a workbook."""
    unread: list[str]
    """Other worksheets that hold such a table."""

    def fault(self, row: int, column: int, why: object) -> StudyError:
        return StudyError(f"{self.place}: row {row}, column '{self.headings[column].text}': {why}.")


@contextmanager
def open_sheet(path: Path, required: Collection[str], optional: Collection[str] = ()) -> Iterator[Sheet]:
    """The table whose header has all the `required` names, and the most of those that are `optional`."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers"):
        raise StudyError(f"{path.name}: {suffix} files cannot be read. Save it as .xlsx or as CSV.")
    with ExitStack() as resources:
        try:
            if suffix in (".xlsx", ".xlsm"):
                sheet = _in_workbook(path, resources, required, optional)
            else:
                sheet = _in_text(path, resources, required, optional)
        except OSError as error:
            raise StudyError(f"{path}: {error.strerror or error}. Name a CSV or Excel file.") from None
        yield sheet


def _in_text(path: Path, resources: ExitStack, required: Collection[str], optional: Collection[str]) -> Sheet:
    lines = resources.enter_context(path.open(encoding="utf-8-sig", errors="replace", newline=""))
    if is_utf16(path):
        raise StudyError(f"{path.name}: this is not UTF-8 text; it may be UTF-16. Save it as 'CSV UTF-8' or .xlsx.")
    head = list(map(with_plain_bars, islice(lines, _HEADER_WITHIN)))
    headers = {mark: _likeliest_header(_split(path, head, mark), required, optional) for mark in MARKS}
    separator = max(headers, key=lambda mark: (*_score(headers[mark], required, optional), len(headers[mark][1])))
    header, rest = headers[separator], chain(head, map(with_plain_bars, lines))
    spaced = _likeliest_header(_spaced_headers(head), required, optional)
    if _score(spaced, required, ()) > _score(header, required, ()) or (
        len(header[1]) == 1 < len(spaced[1]) and _score(spaced, required, optional) > _score(header, required, optional)
    ):
        separator, header = SPACES, spaced
    _check_header(path.name, header, required)
    if separator == SPACES:
        rows = _spaced_rows(path.name, header, islice(rest, header[0], None))
    else:
        list(islice(_split(path, rest, separator), header[0]))  # A title may use quotation marks as it likes.
        rows = _split(path, rest, separator, below=header[0])
    return Sheet(path.name, list(map(Heading.of, header[1])), _data(path.name, header, rows), separator, [])


def _spaced_headers(head: list[str]) -> list[Row]:
    """Each line as a header that spaces divide. Those that fit the next row of numbers come first."""
    if names := tecplot_names(head):
        return [(next((at for at, line in enumerate(head) if re.match(r"\s*[-+.\d]", line)), len(head)), names)]
    width, headers = 0, []
    for number, line in reversed(list(enumerate(head, 1))):
        cells = split_row(line, SPACES)
        if len(cells) > count_words(cells) and not (is_rule(line) or is_comment(line)):
            width = len(cells)
        else:
            names = split_header(line, width)
            headers.append((len(names) != width, number, names))
    return [(number, names) for _, number, names in sorted(headers)]


def _spaced_rows(place: str, header: Row, lines: Iterable[str]) -> Iterator[Row]:
    width = len(header[1])
    for number, line in enumerate(lines, header[0] + 1):
        if is_rule(line) or is_comment(line) or (header[1][0] in line and split_header(line, width) == header[1]):
            continue
        cells = [cell.strip(_PADDING) for cell in (line.split() if is_units(line) else split_row(line, SPACES))]
        if len(cells) == 1 < width:
            cells = split_row(line, ",")
        if len(cells) != width:
            raise StudyError(
                f"{place}: row {number} has {len(cells)} cells between spaces, and the header has {width}. "
                "Write NaN in an empty cell, and put quotes around one that holds a space."
            )
        yield number, cells


def _split(path: Path, lines: Iterable[str], separator: str, *, below: int = 0) -> Iterator[Row]:
    """Once `below` the header's row, an unclosed quotation is a fault: it would swallow the rows that follow."""
    number, reader = below, csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=bool(below))
    try:
        for number, cells in enumerate(reader, below + 1):
            yield number, [cell.strip(_PADDING) for cell in cells]
    except csv.Error as error:
        if below:
            raise StudyError(f"{path.name}: row {number + 1}: {error}. Check its quotation marks.") from None


def _in_workbook(path: Path, resources: ExitStack, required: Collection[str], optional: Collection[str]) -> Sheet:
    from openpyxl import load_workbook

    resources.enter_context(warnings.catch_warnings())
    warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions, which do not matter here.
    with _as_workbook(path):
        values, formulas = (
            resources.enter_context(closing(load_workbook(path, read_only=True, data_only=data_only)))
            for data_only in (True, False)
        )
    headers = {
        tab.title: _likeliest_header(islice(_cells(path, tab, formulas[tab.title]), _HEADER_WITHIN), required, optional)
        for tab in values.worksheets
        if tab.sheet_state == "visible"
    }
    title = max(headers, key=lambda title: _score(headers[title], required, optional))
    header, place = headers.pop(title), f"{path.name}, sheet '{title}'"
    _check_header(place, header, required)
    below = islice(_cells(path, values[title], formulas[title]), header[0], None)
    # A worksheet stores no empty cells, and a remark beside the table shifts nothing.
    width = len(header[1])
    rows = ((number, (cells + [""] * width)[:width]) for number, cells in below)
    unread = [other for other, found in headers.items() if _score(found, required, ())[0] == len(required)]
    return Sheet(place, list(map(Heading.of, header[1])), _data(place, header, rows), None, unread)


@contextmanager
def _as_workbook(path: Path) -> Iterator[None]:
    try:
        yield
    except BadZipFile, KeyError, ParseError:
        raise StudyError(f"{path.name}: it is damaged, locked or not an Excel workbook. Save it again.") from None


def _cells(path: Path, values: Any, formulas: Any) -> Iterator[Row]:
    def text(cell: Any, written: Any) -> str:
        # A formula that no spreadsheet has worked out must not pass for an empty cell, which would be a crash.
        value = written if cell.value is None and cell.data_type == "n" else cell.value
        return "" if value is None else str(value).strip(_PADDING)

    for tab in (values, formulas):
        tab.reset_dimensions()  # Some programs store a wrong size, which would cut the table short.
    with _as_workbook(path):
        for number, pair in enumerate(zip(values.rows, formulas.values, strict=True), 1):
            yield number, list(map(text, *pair, strict=True))


def _score(row: Row, required: Collection[str], optional: Collection[str]) -> tuple[int, int]:
    keys = {key for cell in row[1] if len(cell) < 500 for key in Heading.of(cell).keys}
    return sum(fold(name) in keys for name in required), sum(fold(name) in keys for name in optional)


def _likeliest_header(rows: Iterable[Row], required: Collection[str], optional: Collection[str]) -> Row:
    worded = (row for row in rows if any(character.isalpha() for cell in row[1] for character in cell))
    return max(worded, key=lambda row: _score(row, required, optional), default=(0, []))


def _check_header(place: str, header: Row, required: Collection[str]) -> None:
    number, cells = header
    if not cells:
        raise StudyError(f"{place}: found no header. Start the table with a row of names: {', '.join(required)}.")
    if missing := [name for name in required if not _score(header, [name], ())[0]]:
        found = ", ".join(repr(cell[:40]) for cell in cells[:12] if cell)
        raise StudyError(
            f"{place}: no column is named {' or '.join(map(repr, missing))}; row {number} has {found}. "
            "Give each input a column under its name in the study."
        )


def _data(place: str, header: Row, rows: Iterable[Row]) -> Iterator[Row]:
    """Without empty rows, ruled lines, comments, and the repeats of the header that joining files leaves."""
    names = header[1]
    width = max(at for at, name in enumerate(names, 1) if name)
    for number, cells in rows:
        if not any(cells) or cells[0].startswith(("# ", "```")) or cells == names or _is_ruling(cells):
            continue
        if len(cells) > width and any(cells[len(names) :]):
            raise StudyError(
                f"{place}: row {number} has {len(cells)} cells, and the header has {len(names)}. "
                "Put quotes around any cell that holds the separator, such as a number with a decimal comma."
            )
        yield number, cells


def _is_ruling(cells: list[str]) -> bool:
    """Unlike a row of dashes that each mean "no value"."""
    return is_rule(cells[0]) and is_rule("".join(cells)) and max(map(len, cells)) > 2
