"""The `command` adapter: write input files from templates, run programs, and read outputs from their files."""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from shoalmap.adapters.code import script_files
from shoalmap.adapters.command.reading import OUTPUTS, read_outputs
from shoalmap.adapters.command.templates import Templates
from shoalmap.adapters.failures import Failure, Lost, Unreadable
from shoalmap.adapters.launchers import program_places
from shoalmap.adapters.placing import is_stale, place_of, preparing
from shoalmap.adapters.repeating import write_script
from shoalmap.adapters.simulator import CONTROL, Run, Simulator
from shoalmap.study.errors import StudyError
from shoalmap.study.files import write_json
from shoalmap.study.ledger.outcome import Kind
from shoalmap.study.spec.simulator import SimulatorKeys

EXIT_CODES = f"{CONTROL}/exit_codes.json"
_SCRIPT_SUFFIXES = (".py", ".sh", ".bash", ".jl", ".m", ".r", ".R", ".js", ".pl", ".rb", ".tcl", ".lua")


class CommandSimulator(Simulator):
    def __init__(self, keys: SimulatorKeys, study_dir: Path) -> None:
        super().__init__(keys.options, study_dir)
        self._keys = keys
        self._steps = keys.command or ()
        self._templates = Templates(study_dir)
        self._placed = {*keys.templates, *map(place_of, (*keys.files, *keys.links))}

    def simulate(self, point: dict[str, Any], run: Run) -> Mapping[str, Any]:
        names = self._names(point, run)
        env = {name: self._templates.word(value, names) for name, value in self._keys.env.items()}
        commands = [[self._word(word, names) for word in step.run] for step in self._steps]
        self.write_inputs(point, run)
        write_script(run, self._keys, env, [self._located(words, run) for words in commands])
        codes = []
        for step, words in zip(self._steps, commands, strict=True):
            codes.append(run.launch(self._located(words, run), env=env, stdin=step.stdin, stdout=step.stdout))
            write_json(run.dir / EXIT_CODES, codes, durable=False)
            if codes[-1] not in self._keys.exit_codes:
                break
        run.stop_clock()
        return self.reread(point, run)

    def write_inputs(self, point: dict[str, Any], run: Run) -> None:
        with preparing():
            self._write_inputs(run.dir, self._names(point, run))

    def reread(self, point: dict[str, Any], run: Run) -> Mapping[str, Any]:
        codes = json.loads((run.dir / EXIT_CODES).read_text()) if (run.dir / EXIT_CODES).exists() else []
        for step, code in zip(self._steps, codes, strict=False):
            run.judge_exit(code, self._keys.exit_codes, step.run)
        if len(codes) < len(self._steps):
            raise Lost("its commands did not all run", kind=Kind.INTERRUPTED)
        stale = partial(is_stale, self._keys, self.study_dir, run.dir)
        try:
            return read_outputs(self._keys.read, run.dir, stale)
        except StudyError as error:
            raise Unreadable(str(error)) from None
        except Failure, OSError:
            raise
        except Exception as error:  # Our own reading failed, which says nothing about the point.
            raise Unreadable(f"simulator.read: the outputs could not be read: {error!r}") from error

    def check(self, point: dict[str, Any]) -> None:
        names = self._names(point, Run(self.study_dir, 1, self._keys.cores))
        for template in self._keys.templates.values():
            self._templates.file(template, names)
        for word in (*self._keys.env.values(), *(word for step in self._steps for word in step.run)):
            self._templates.word(word, names)
        for file in {rule.file for rule in self._keys.read.values()} or {OUTPUTS}:
            if file in self._placed:
                raise StudyError(
                    f"simulator: '{file}' is both put in each run's folder and read as its result, "
                    "so a failed run would give old numbers. Remove it from files, links and templates."
                )

    def output_names(self) -> Collection[str] | None:
        return list(self._keys.read) or None

    def sources(self) -> Iterable[Path]:
        for template in self._keys.templates.values():
            yield from self._templates.files_of(template)
        for step in self._steps:
            for at, word in enumerate(map(self._static, step.run)):
                file = self.study_dir / word
                if self._is_script(word) or (at == 0 and os.path.isfile(file) and file.is_relative_to(self.study_dir)):  # noqa: PTH113
                    yield from script_files(file)

    def programs(self) -> Iterable[str]:
        for number, step in enumerate(self._steps):
            words = [self._static(word) for word in step.run]
            for word in (words[at] for at in program_places(words, self._is_program)):
                made_in_the_run = os.path.normpath(word) in self._placed or (number and "/" in word and word[0] != "/")
                if "{" not in word and not made_in_the_run and "PATH" not in self._keys.env:
                    yield str(self._program(word))

    def _located(self, command: list[str], run: Run) -> list[str]:
        """With the path of each program that lies beside the study, unless the run has one of its own by now."""
        words = list(command)
        for at in program_places(command, self._is_program):
            if os.path.isfile(self.study_dir / words[at]) and not (run.dir / words[at]).exists():  # noqa: PTH113
                words[at] = str(self._program(words[at]))
        return words

    def _is_program(self, word: str) -> bool:
        return bool(shutil.which(word) or shutil.which(self.study_dir / word))

    def _program(self, word: str) -> Path | str:
        """A bare name is looked up on PATH first, as a shell would, and then beside the study."""
        beside = self.study_dir / word
        return beside if "/" in word or (not shutil.which(word) and beside.is_file()) else word

    def _names(self, point: dict[str, Any], run: Run) -> dict[str, Any]:
        given = {"seed": run.seed, "cores": run.cores, "slot": run.slot, "inputs": point}
        return {**given, "run_dir": run.dir, "study_dir": self.study_dir, **self.options, **point}

    def _static(self, word: str) -> str:
        """`word` as far as it is known without a point."""
        return re.sub(r"\{\{\s*study_dir\s*\}\}", lambda _: str(self.study_dir), word)

    def _word(self, word: str, names: Mapping[str, Any]) -> str:
        text = self._templates.word(word, names)
        return str(self.study_dir / text) if self._is_script(text) else text

    def _is_script(self, word: str) -> bool:
        """Scripts are found beside the study. Other words stay as they are: they may name files to write."""
        file = self.study_dir / word
        runnable = word.endswith(_SCRIPT_SUFFIXES) or (word.startswith("./") and os.access(file, os.X_OK))
        # Unlike Path.is_file, this accepts a word that is too long to be a file name.
        return runnable and os.path.normpath(word) not in self._placed and os.path.isfile(file)  # noqa: PTH113

    def _write_inputs(self, folder: Path, names: Mapping[str, Any]) -> None:
        for rule in self._keys.read.values():
            self._own(folder, rule.file)
        for target, template in self._keys.templates.items():
            self._own(folder, target).parent.mkdir(parents=True, exist_ok=True)
            (folder / target).unlink(missing_ok=True)  # A copy of a file that is read-only would be too.
            (folder / target).write_bytes(self._templates.file(template, names))
            (folder / target).chmod((self.study_dir / template).stat().st_mode | 0o200)

    @staticmethod
    def _own(folder: Path, name: str) -> Path:
        if not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise StudyError(f"simulator.links: '{name}' lies in a link, so runs would share it. List it under files.")
        return folder / name
