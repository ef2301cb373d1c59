"""The `simulator` section of the study file."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from shoalmap.study.spec.problem import Limit
from shoalmap.study.spec.reading import LOG, ReadRule, Regex, RunFile
from shoalmap.study.spec.section import OneOrMore, Section
from shoalmap.study.units import Duration


def _names_a_function(reference: str) -> str:
    if not re.fullmatch(r"[\w.-]+(?<!\.py):[\w.]+", reference):
        raise ValueError(f"found '{reference}'. Write module:function, as in solver:run for run() in solver.py.")
    return reference


def _names_an_adapter(reference: str) -> str:
    if not re.fullmatch(r"\w+|[\w.-]+(?<!\.py):[\w.]+", reference):
        raise ValueError(f"found '{reference}'. Write openfast, or module:Class, as in solver:Mine for solver.py.")
    return reference


def _names_one_file(name: str) -> str:
    if re.search(r"[*?]|\{\{", name):
        raise ValueError(f"'{name}' would match no file: wildcards and {{{{ }}}} do not apply here. Name one file.")
    return name


class LogPattern(Section):
    """A regular expression to look for in a log."""

    pattern: Regex
    file: Annotated[RunFile, AfterValidator(_names_one_file)] = LOG


def _patterns(given: Any) -> Any:
    listed = given if isinstance(given, list | tuple) else [given]
    return [{"pattern": item} if isinstance(item, str) else item for item in listed]


LogPatterns = Annotated[
    tuple[LogPattern, ...], BeforeValidator(_patterns, json_schema_input_type=str | LogPattern | list[str | LogPattern])
]


def _words(given: Any) -> Any:
    if not isinstance(given, list | tuple):
        words = ", ".join(str(given).split())
        raise ValueError(f"found {given!r}. No shell is used, so write a list of words: [{words}].")
    return given


class Step(Section):
    """One command. Each word is a template."""

    run: Annotated[tuple[str, ...], Field(min_length=1), BeforeValidator(_words)]
    stdin: RunFile | None = None
    """A file in the run's folder to feed to it."""
    stdout: RunFile | None = None
    """A file in the run's folder for its standard output, in place of the log."""


def _steps(given: Any) -> Any:
    if isinstance(given, dict):
        return [given]
    words = _words(given)
    if words and all(isinstance(item, list | tuple | dict) for item in words):
        return [item if isinstance(item, dict) else {"run": item} for item in words]
    return [{"run": words}]


Words = list[str | float]
Steps = Annotated[tuple[Step, ...], BeforeValidator(_steps, json_schema_input_type=Words | Step | list[Words | Step])]
_COMMAND_ONLY = ("templates", "read", "exit_codes")


class SimulatorKeys(Section):
    """How one point is run. Give one of `command`, `python` and `adapter`."""

    command: Steps | None = None
    """A list of words, or a list of such lists to run in a row. No shell is used."""
    python: Annotated[str, AfterValidator(_names_a_function)] | None = None
    """`module:function`. It takes the inputs by keyword and returns a dict of outputs."""
    adapter: Annotated[str, AfterValidator(_names_an_adapter)] | None = None
    """`openfast`, or `module:Class` for a subclass of `Simulator`."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Given to the adapter, to the function as keywords, or to templates as names."""
    templates: dict[RunFile, str] = Field(default_factory=dict)
    """Each file to write in the run's folder, with its Jinja2 template."""
    files: OneOrMore = ()
    """Files and folders to copy into each run's folder."""
    links: OneOrMore = ()
    """Large files and folders to link, not copy. The simulator must not write to them."""
    env: dict[str, str] = Field(default_factory=dict)
    """Environment variables. With `command`, each value is a template."""
    read: dict[str, ReadRule] = Field(default_factory=dict)
    """Where each output is found. Leave out if the command writes outputs.json."""
    exit_codes: Annotated[tuple[int, ...], Field(min_length=1)] = (0,)
    """The exit codes that mean success. Write -N for a program that signal N ends after it has given its answer."""
    crash_if: LogPatterns = ()
    """The run crashed if a log, or the message of an exception, matches one of these. It is ended at once."""
    crash_unless: LogPatterns = ()
    """The run crashed unless its logs match all of these."""
    retry_if: LogPatterns = ()
    """The machine was at fault if a log, or the message of an exception, matches one of these."""
    plausible: dict[str, Limit] = Field(default_factory=dict)
    """A run with an output outside its range crashed."""
    timeout: Duration | None = None
    """A run that takes longer is ended, and counts as crashed."""
    cores: PositiveInt = 1
    """Cores that one run uses."""
    gpus: NonNegativeInt = 0
    """GPUs that one run has to itself, on each of its nodes."""

    @property
    def logs(self) -> set[str]:
        """The files that the log rules look in."""
        return {rule.file for rule in (*self.retry_if, *self.crash_if, *self.crash_unless)}

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(kind is not None for kind in (self.command, self.python, self.adapter)) != 1:
            raise ValueError("give exactly one of: command, python, adapter.")
        for key in _COMMAND_ONLY:
            if key in self.model_fields_set and self.command is None:
                raise ValueError(f"{key} goes with command. Remove it.")
        return self
