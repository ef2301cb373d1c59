"""What `check` says about likely mistakes in how a command is wrapped. None is certain, so none stops a study."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from shoalmap.adapters.command.reading.labels import label_pattern
from shoalmap.adapters.command.templates import Templates
from shoalmap.adapters.command.wildcards import matching_files
from shoalmap.adapters.repeating import SCRIPT
from shoalmap.study.ledger.outcome import Outcome, Status
from shoalmap.study.spec.loading import StudyFile
from shoalmap.study.spec.simulator import SimulatorKeys

_SHELL_WORDS = {"<", ">", ">>", "2>&1", "|", "&&"}
_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)
_FAILURE = re.compile(r"(?i)\b(?:\w+ )?(?:unable to|failed|not converge|no convergence|diverged|fatal).*")
_MOST_BYTES_SEARCHED = 4 << 20


def advice(file: StudyFile, outcome: Outcome, folder: Path) -> Iterator[str]:
    """For the run in `folder`."""
    keys = file.study.simulator
    if keys is None or keys.command is None:
        return
    words = [word for step in keys.command for word in step.run]
    if unused := _unused_inputs(file, keys, words):
        yield (
            f"No template uses {', '.join(unused)}. Unless your program reads inputs.json, write "
            f"{{{{ {unused[0]} }}}} in a template, and list it as in templates: {{deck.inp: deck.inp.j2}}."
        )
    if shell := sorted(_SHELL_WORDS.intersection(words)):
        yield f"No shell is used, so '{shell[0]}' is just an argument. Use stdin, stdout or a script."
    if outcome.status is Status.CRASHED and not keys.read and not outcome.outputs:
        yield "Without simulator.read, the outputs must be in outputs.json. Add read to find them elsewhere."
    written = [path for path in sorted(folder.iterdir()) if path.name not in (*keys.templates, *keys.files)]
    small = [path for path in written if path.is_file() and path.stat().st_size < _MOST_BYTES_SEARCHED]
    yield from _patterns_in_other_files(keys, outcome, folder, small)
    if outcome.status is Status.OK and not (keys.crash_if or keys.crash_unless):
        yield from _words_of_failure(path for path in small if path.name != SCRIPT)


def _words_of_failure(paths: Iterable[Path]) -> Iterator[str]:
    """Many solvers give a number, and exit with 0, when they have not converged."""
    for path in paths:
        if found := _FAILURE.search(path.read_text(errors="replace")):
            words = " ".join(found[0].split())[:100]
            yield f"{path.name} says '{words}'. If such a run has failed, add crash_if, or its numbers will count."
            return


def _unused_inputs(file: StudyFile, keys: SimulatorKeys, words: list[str]) -> list[str]:
    paths = [path for name in keys.templates.values() for path in Templates(file.folder).files_of(name)]
    texts = [*words, *keys.env.values(), *(path.read_text(errors="replace") for path in paths)]
    tags = " ".join(tag for text in texts for tag in _TAG.findall(text))
    # With nothing to fill in, the program must be reading inputs.json. A template may also loop over `inputs`.
    if not (tags or keys.templates or keys.files) or re.search(r"\binputs\b(?!\[['\"])", tags):
        return []
    varying = [name for name, spec in file.study.inputs.items() if spec.width]
    return [name for name in varying if not re.search(rf"(?<!\w){re.escape(name)}(?!\w)", tags)]


def _patterns_in_other_files(keys: SimulatorKeys, outcome: Outcome, folder: Path, small: list[Path]) -> Iterator[str]:
    """Many solvers write their messages to a file of their own, and print almost nothing."""

    def found_in(pattern: str, own: str) -> str | None:
        found = [path for path in small if re.search(pattern, path.read_text(errors="replace"), re.MULTILINE)]
        may_match = any(folder / name in found or folder / name not in small for name in matching_files(folder, own))
        return found[0].name if found and not may_match else None

    for name, rule in keys.read.items():
        pattern = rule.regex or (rule.after and label_pattern(rule.after))
        if pattern and name not in outcome.outputs and (other := found_in(pattern, rule.file)):
            yield f"read.{name} finds nothing in {rule.file}, but would in {other}. Add file: {other} to its rule."
    for key in ("crash_if", "crash_unless", "retry_if"):
        for log in getattr(keys, key):
            if other := found_in(log.pattern, log.file):
                yield f"{key} finds nothing in {log.file}, but would in {other}. Write {{pattern: ..., file: {other}}}."
