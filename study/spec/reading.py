"""The keys that say where in a run's files to look."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StrictInt,
    model_validator,
)

from shoalmap.study.spec.section import ANY_CASE, Section
from shoalmap.study.tables.scales import Suffix

LOG = "run.log"
"""Where a run's standard output and standard error go, in its folder."""


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(
            f"'{pattern}' is not a regular expression ({error}). Put \\ before a literal ( [ * or +."
        ) from None
    return pattern


def _inside_the_run(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts:
        raise ValueError(f"'{name}' is outside the run's folder, so runs would share it. Name a file inside it.")
    return name


def _names_a_column(column: int | str) -> int | str:
    if isinstance(column, str) and not column.strip():
        raise ValueError("it is empty. Give the column's name, or its number.")
    # A 0 can only be a name, as that of the first probe is.
    return str(column) if isinstance(column, int) and column < 1 else column


Column = Annotated[StrictInt | str, AfterValidator(_names_a_column)]
Which = Annotated[Literal["last", "first", "all"], ANY_CASE]
Regex = Annotated[str, AfterValidator(_compiles)]
RunFile = Annotated[str, AfterValidator(_inside_the_run)]


class Window(Section):
    """The rows of a table to keep, such as those after a transient. Both ends count."""

    start: float | None = Field(None, alias="from")
    """The first time to keep."""
    to: float | None = None
    """The last time to keep."""
    last: PositiveFloat | None = None
    """Keep this much time before the table's end."""
    column: Column | None = None
    """The column of times. Leave out for the one named time, or else the first."""

    model_config = ConfigDict(serialize_by_alias=True)

    @model_validator(mode="after")
    def _one_span(self) -> Self:
        if (self.start is None and self.to is None) == (self.last is None):
            raise ValueError("give from, to or both, as in {from: 10}, or else last.")
        if self.start is not None and self.to is not None and self.start > self.to:
            raise ValueError(f"from ({self.start:g}) is after to ({self.to:g}). Swap them.")
        return self


def _from_a_pair(given: object) -> object:
    return {"from": given[0], "to": given[1]} if isinstance(given, list | tuple) and len(given) == 2 else given


class ReadRule(Section):
    """Where one output is found. Give one of `after`, `regex`, `key` and `column`, or `after` with `column`."""

    file: RunFile = LOG
    """In the run's folder. It may hold wildcards. Leave out to read what the commands printed."""
    files: Which | None = None
    """Which to read if a wildcard matches several files, in numeric order."""
    after: Annotated[str, Field(pattern=r"\S")] | None = None
    """A label: the number follows it. With `column`, the title above the table."""
    lines_below: NonNegativeInt = 0
    """With `after`: the number is this many lines below the label."""
    field: PositiveInt | None = None
    """With `after`: take this value along the line, not the first."""
    regex: Regex | None = None
    """A regular expression whose first group is the number."""
    key: str | None = None
    """A JSON key. Dots lead into nested objects and lists."""
    column: Column | None = None
    """A column of a table: its name, or its number from 1. Put quotes round a name that is a number."""
    block: Which | None = None
    """With `column`: which to read if the table is written several times, as for each step."""
    window: (
        Annotated[Window, BeforeValidator(_from_a_pair, json_schema_input_type=Window | list[float | None])] | None
    ) = None
    """With `column`: the rows to keep."""
    reduce: Annotated[Literal["last", "first", "min", "max", "absmax", "mean", "sum", "rms", "std"], ANY_CASE] = "last"
    """Which number to keep when several are found."""
    suffix: Annotated[Suffix, ANY_CASE] | None = None
    """What letters after the number are: a `unit` to pass over, an `si` prefix, or a `spice` scale factor."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. The other of the two then stands between thousands."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        label = self.after if self.column is None else None
        if sum(way is not None for way in (label, self.regex, self.key, self.column)) != 1:
            raise ValueError("give exactly one of: after, regex, key, column. Only after and column go together.")
        if label is None and (self.lines_below or self.field):
            raise ValueError("lines_below and field go with after, and not with column. Remove them.")
        if self.column is None and (self.block or self.window):
            raise ValueError("block and window choose rows of a table. Give column, or remove them.")
        if self.regex is not None and not re.compile(self.regex).groups:
            raise ValueError("the regex has no group. Put ( ) around the number.")
        return self
