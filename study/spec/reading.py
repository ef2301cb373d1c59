"""The keys that say where in a run's files to look."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt, model_validator

from shoalmap.study.spec.section import ANY_CASE, Section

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


Regex = Annotated[str, AfterValidator(_compiles)]
RunFile = Annotated[str, AfterValidator(_inside_the_run)]


class ReadRule(Section):
    """Where one output is found. Give one of `after`, `regex`, `key` and `column`."""

    file: RunFile = LOG
    """In the run's folder. Leave out to read what the commands printed."""
    after: Annotated[str, Field(pattern=r"\S")] | None = None
    """A label: the number follows it."""
    lines_below: NonNegativeInt = 0
    """With `after`: the number is this many lines below the label."""
    field: PositiveInt | None = None
    """With `after`: take this value along the line, not the first."""
    regex: Regex | None = None
    """A regular expression whose first group is the number."""
    key: str | None = None
    """A JSON key. Dots lead into nested objects and lists."""
    column: str | None = None
    """The header of a CSV column."""
    reduce: Annotated[Literal["last", "first", "min", "max", "absmax", "mean", "sum"], ANY_CASE] = "last"
    """Which number to keep when several are found."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(way is not None for way in (self.after, self.regex, self.key, self.column)) != 1:
            raise ValueError("give exactly one of: after, regex, key, column.")
        if self.after is None and (self.lines_below or self.field):
            raise ValueError("lines_below and field go with after. Remove them.")
        if self.regex is not None and not re.compile(self.regex).groups:
            raise ValueError("the regex has no group. Put ( ) around the number.")
        return self
