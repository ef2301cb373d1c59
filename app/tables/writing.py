"""Write tables as CSV that is safe in a spreadsheet, and remarks beside them."""

import csv
import sys
from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import Any, TextIO

from shoalmap.study.tables.cells import guard


def guarded(cells: Sequence[Any]) -> list[Any]:
    return [guard(cell) if isinstance(cell, str) else cell for cell in cells]


def write_rows(stream: TextIO, rows: Iterable[Sequence[Any]]) -> None:
    # Told to end lines with \n alone, the writer would leave a cell that holds \r unquoted.
    csv.writer(SimpleNamespace(write=lambda line: stream.write(line[:-2] + "\n"))).writerows(rows)


def say(text: str) -> None:
    print(text, file=sys.stderr)


def unread_sheets(sheets: list[str]) -> str:
    return f"Sheets with a like table that were not read: {', '.join(sheets)}. Save each in a file of its own."
