"""`export`: every run as a table."""

from typing import TextIO

from shoalmap.results import Results
from shoalmap.tables.writing import guarded, write_rows


def export_runs(results: Results, stream: TextIO, *, set_aside: bool = False, durations: bool = False) -> None:
    header, rows = results.rows(set_aside=set_aside, durations=durations)
    write_rows(stream, map(guarded, [header, *rows]))
