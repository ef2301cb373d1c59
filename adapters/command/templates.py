"""Jinja2 templates for input decks and command words. Undefined names are errors."""

import codecs
import math
import re
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jinja2 import (
    Environment,
    FunctionLoader,
    StrictUndefined,
    TemplateError,
    TemplateSyntaxError,
    meta,
    nodes,
    pass_eval_context,
)
from jinja2.compiler import CodeGenerator, Frame
from jinja2.filters import sync_do_join

from shoalmap.adapters.command.spelling import fixed, shortened
from shoalmap.study.errors import StudyError, suggest

_MATHS = ("pi", "sqrt", "exp", "log", "log10", "sin", "cos", "tan", "radians", "degrees", "floor", "ceil")
# Jinja2 makes every line ending \n. It leaves this rare space alone, and still takes it for white space in a tag.
_CARRIAGE_RETURN = "\u2001"
_PLAIN_COMMENT = re.compile(r"\{#[-+]?\s(?:[^{}]*\s)?[-+]?#\}")
_ONLY_NUMBERS = re.compile(r"\{\{(?:\s*[-+]?[\d.]+(?:[eE][-+]?\d+)?\s*,?)+\s*\}\}")
_RAW = "If that is the solver's own text, put {% raw %} before it and {% endraw %} after it."


class _Generator(CodeGenerator):
    def visit_Template(self, node: nodes.Template, frame: Frame | None = None) -> None:
        """Makes `~` spell floats as `{{ }}` does."""
        for joined in list(node.find_all(nodes.Concat)):
            joined.nodes = [
                nodes.Filter(part, "string", [], [], None, None, lineno=part.lineno) for part in joined.nodes
            ]
        node.set_environment(self.environment)
        super().visit_Template(node, frame)


class Templates:
    """Renders with the templates found under `folder`. All but Jinja2's own tags comes out as it went in."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._jinja = Environment(
            loader=FunctionLoader(self._source),
            undefined=StrictUndefined,
            keep_trailing_newline=True,
            finalize=shortened,
        )
        self._jinja.code_generator_class = _Generator
        self._jinja.filters.update(fixed=fixed, string=lambda value: str(shortened(value)), join=_join)
        self._jinja.globals.update({name: getattr(math, name) for name in _MATHS})

    def file(self, template: str, names: Mapping[str, Any]) -> bytes:
        with _explained(f"the template {template}", names):
            text = self._jinja.get_template(template).render(names)
            return text.replace(_CARRIAGE_RETURN, "\r").encode(errors="surrogateescape")

    def word(self, text: str, names: Mapping[str, Any]) -> str:
        if "{{" not in text and "{%" not in text:
            return text
        with _explained(f"'{text}'", names):
            return self._jinja.from_string(self._guarded(text)).render(names).replace(_CARRIAGE_RETURN, "\r")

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
        content = (self._folder / name).read_bytes()
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise ValueError("it is saved as UTF-16, in which no name would be filled in. Save it as UTF-8")
        # Bytes that are not UTF-8, such as a degree sign in an old deck's comments, pass through unchanged.
        return self._guarded(content.decode("utf-8-sig", "surrogateescape"))

    def _guarded(self, source: str) -> str:
        """`source` ready for Jinja2. Solvers' own text that it would swallow or rewrite is refused."""
        if _CARRIAGE_RETURN in source:
            raise ValueError("it holds the character U+2001, a wide space. Put an ordinary space there")
        source = source.replace("\r", _CARRIAGE_RETURN)
        tag = ""
        for line, token, text in self._jinja.lex(source):
            tag = text if token.endswith("_begin") else tag + text * (token != "data")
            if token == "comment_end" and not _PLAIN_COMMENT.fullmatch(tag.strip()):
                raise TemplateSyntaxError("all from {# to #} would be dropped", line)
            if token == "variable_end" and _ONLY_NUMBERS.fullmatch(tag):
                raise TemplateSyntaxError(f"{tag} names nothing, and would lose its braces", line)
        return source


@pass_eval_context
def _join(context: nodes.EvalContext, items: Iterable[Any], *arguments: Any, **keywords: Any) -> str:
    return sync_do_join(context, shortened(list(items)), *arguments, **keywords)


@contextmanager
def _explained(what: str, names: Mapping[str, Any]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StudyError(f"{what}: {error.strerror}: {error.filename}. Paths start at the study file.") from None
    except TemplateSyntaxError as error:
        raise StudyError(f"{what}, line {error.lineno}: {str(error.message).rstrip('.')}. {_RAW}") from None
    except (TemplateError, ArithmeticError, TypeError, ValueError) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<template>"]
        mend = f" {suggest(str(error).split(chr(39))[1], names)}" if str(error).endswith("' is undefined") else ""
        raise StudyError(f"{what}{f', line {lines[-1]}' if lines else ''}: {error}.{mend}") from None
