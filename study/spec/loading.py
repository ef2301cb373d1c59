"""Read a study file."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import yaml

from shoalmap.study.errors import StudyError
from shoalmap.study.spec.study import Study

MAX_BYTES = 256_000
MAX_VALUES = 20_000
"""Keys and values, where an alias counts as all that it stands for."""
MAX_DEPTH = 30
_MAX_DIGITS = 300
_TOO_LARGE = "Keep bulky data in a file of its own, which the simulator reads"


class StudyLoader(yaml.SafeLoader):
    """YAML as engineers read it: `240e6` is a number, while `no`, `010` and `1:30` are text; no key comes twice."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def __init__(self, stream: bytes | str) -> None:
        super().__init__(stream)
        self.buffer = self.buffer.replace("\N{NO-BREAK SPACE}", " ")  # As in text copied from a web page.
        self._values = self._characters = self._deepest = 0
        self._path: list[str | int | None] = []
        """The key, or the place in a list, of each node that holds the present one."""
        self._sizes: dict[str, tuple[int, int, int]] = {}
        """The values, characters and levels under each anchor that is complete."""

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        """Measures the document as it will be once its aliases are written out, and stops at the first limit."""
        event = self.peek_event()
        if isinstance(event, yaml.AliasEvent):
            node = super().compose_node(parent, index)
            if event.anchor not in self._sizes:
                raise _fault(event.start_mark, f"*{event.anchor} is used inside what it stands for. Write it out")
            self._count(event.start_mark, *self._sizes[event.anchor])
            return node
        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = 0
        self._count(event.start_mark, 1, len(getattr(event, "value", "")), 1)
        self._path.append(str(index.value).lower() if isinstance(index, yaml.Node) else index)
        node = super().compose_node(parent, index)
        if isinstance(node, yaml.ScalarNode) and self._is_for_the_program():
            node.tag = self.DEFAULT_SCALAR_TAG
        self._path.pop()
        if event.anchor:
            size = self._values - values, self._characters - characters, self._deepest - len(self._path)
            self._sizes[event.anchor] = size
        self._deepest = max(deepest, self._deepest)
        return node

    def _is_for_the_program(self) -> bool:
        """A command's words and the values under `env` stay as typed: `6.10` must not become `6.1`."""
        match self._path:
            case [_, "simulator", "command", *_, int()] | [_, "simulator", "env", str()]:
                return True
        return False

    def _count(self, mark: Any, values: int, characters: int, levels: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, len(self._path) + levels)
        if self._deepest > MAX_DEPTH:
            raise _fault(mark, f"it is nested too deeply: the limit is {MAX_DEPTH} levels. Check its brackets")
        if self._values > MAX_VALUES or self._characters > MAX_BYTES:
            limits = f"{MAX_VALUES:,} keys and values, and {MAX_BYTES:,} characters, with aliases written out"
            raise _fault(mark, f"it is too large: the limit is {limits}. {_TOO_LARGE}")

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if node.tag.endswith(":int") and len(node.value) > _MAX_DIGITS:
            raise _fault(node.start_mark, f"this number is too long: the limit is {_MAX_DIGITS} digits")
        try:
            return super().construct_object(node, deep)
        except ValueError, KeyError, AttributeError:
            raise _fault(
                node.start_mark, f"this is not a valid {node.tag.rpartition(':')[2]}. Remove its tag"
            ) from None

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _fault(key.start_mark, "put quotes around a word with {{ }}")
            if key.value in lines:
                problem = f"the key '{key.value}' is repeated from line {lines[key.value]}. Keep one"
                raise _fault(key.start_mark, problem)
            lines[key.value] = key.start_mark.line + 1
        return super().construct_mapping(node, deep)


def _fault(mark: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]*)",
    "float": r"[-+]?(([0-9][0-9_]*\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)",
    "merge": r"<<",
}.items():
    StudyLoader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"^(?:{_pattern})$"), None)


_MENDS = {
    r"'\t'": "Indent with spaces, not tabs.",
    "'`'": "Remove the lines of backticks around the study.",
    "unknown escape": "Put text with a backslash in single quotes.",
}


def read_scalar(text: str) -> Any:
    """`text` as the study file would take it: a number if it looks like one."""
    return yaml.load(text, StudyLoader) if re.fullmatch(r"[\w.+-]+", text) else text


@dataclass(frozen=True)
class StudyFile:
    """A validated study, with the places that it reads from and writes to."""

    study: Study
    path: Path
    results: Path

    @property
    def folder(self) -> Path:
        """What the paths in the study are relative to."""
        return self.path.parent

    def fault(self, message: object) -> StudyError:
        return StudyError(f"{self.path.name}: {message}")


def load_study(path: str | Path, results: str | Path | None = None) -> StudyFile:
    """The study in the YAML file at `path`. Its results go to `results`, or to `<stem>.results` beside it."""
    path = Path(path)
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise StudyError(f"{path}: it is too large: the limit is {MAX_BYTES:,} bytes. {_TOO_LARGE}.")
        keys = yaml.load(content, StudyLoader)
    except OSError as error:
        raise StudyError(f"{path}: {error.strerror}. Name a study file; `shoalmap init` writes one.") from None
    except yaml.MarkedYAMLError as error:
        line = f" line {error.problem_mark.line + 1}:" if error.problem_mark else ""
        mend = next((f" {text}" for sign, text in _MENDS.items() if sign in str(error.problem)), "")
        snippet = f"\n{error.problem_mark.get_snippet()}" if error.problem_mark else ""
        raise StudyError(f"{path}:{line} {error.problem}.{mend}{snippet}") from None
    except yaml.YAMLError as error:
        raise StudyError(f"{path}: {str(error).splitlines()[0]}. Save it as UTF-8 text.") from None
    study = Study.parse(keys or {}, str(path))
    if "name" not in study.model_fields_set:
        study = study.model_copy(update={"name": path.stem})
    path = path.parent.resolve() / path.name
    return StudyFile(study.beside(path), path, Path(results).resolve() if results else path.with_suffix(".results"))
