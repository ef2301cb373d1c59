"""Jinja2 templates for input decks and command words. Undefined names are errors."""

import math
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined, TemplateError, TemplateSyntaxError, meta

from shoalmap.adapters.command.spelling import fixed
from shoalmap.study.errors import StudyError, suggest

_MATHS = ("pi", "sqrt", "exp", "log", "log10", "sin", "cos", "tan", "radians", "degrees", "floor", "ceil")


class Templates:
    """Renders with the templates found under `folder`. Floats come out at full precision."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._jinja = Environment(
            loader=FunctionLoader(self._source), undefined=StrictUndefined, keep_trailing_newline=True
        )
        self._jinja.filters["fixed"] = fixed
        self._jinja.globals.update({name: getattr(math, name) for name in _MATHS})

    def file(self, template: str, names: Mapping[str, Any]) -> bytes:
        with _explained(f"the template {template}", names):
            return self._jinja.get_template(template).render(names).encode(errors="surrogateescape")

    def word(self, text: str, names: Mapping[str, Any]) -> str:
        if "{{" not in text and "{%" not in text:
            return text
        with _explained(f"'{text}'", names):
            return self._jinja.from_string(text).render(names)

    def files_of(self, template: str) -> set[Path]:
        """The template's file, with those that it includes."""
        found, waiting = set(), [template]
        while waiting:
            name = waiting.pop()
            if name not in found:
                found.add(name)
                with _explained(f"the template {name}", {}):
                    waiting += filter(None, meta.find_referenced_templates(self._jinja.parse(self._source(name))))
        return {self._folder / name for name in found}

    def _source(self, name: str) -> str:
        # Bytes that are not UTF-8, such as a degree sign in an old deck's comments, pass through unchanged.
        return (self._folder / name).read_text(encoding="utf-8-sig", errors="surrogateescape")


@contextmanager
def _explained(what: str, names: Mapping[str, Any]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StudyError(f"{what}: {error.strerror}: {error.filename}. Paths start at the study file.") from None
    except TemplateSyntaxError as error:
        raise StudyError(f"{what}, line {error.lineno}: {error.message}") from None
    except (TemplateError, ArithmeticError, TypeError, ValueError) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<template>"]
        mend = f" {suggest(str(error).split(chr(39))[1], names)}" if str(error).endswith("' is undefined") else ""
        raise StudyError(f"{what}{f', line {lines[-1]}' if lines else ''}: {error}.{mend}") from None
