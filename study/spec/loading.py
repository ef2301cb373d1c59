"""Read a study file."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import yaml

from shoalmap.study.errors import StudyError
from shoalmap.study.spec.study import Study


class StudyLoader(yaml.SafeLoader):
    """YAML as engineers read it: `240e6` is a number, while `no`, `010` and `1:30` are text; no key comes twice."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def __init__(self, stream: bytes | str) -> None:
        super().__init__(stream)
        self.buffer = self.buffer.replace("\N{NO-BREAK SPACE}", " ")  # As in text copied from a web page.

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem="put quotes around a word with {{ }}", problem_mark=key.start_mark)
            if key.value in lines:
                problem = f"the key '{key.value}' is repeated from line {lines[key.value]}. Keep one"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            lines[key.value] = key.start_mark.line + 1
        return super().construct_mapping(node, deep)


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
        keys = yaml.load(path.read_bytes(), StudyLoader)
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
