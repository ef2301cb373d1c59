"""All the input files of one run: found by following references, changed by name, and copied to one folder."""

import glob
import os
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from shoalmap.adapters.openfast.input_file import Entry, InputFile, spelled
from shoalmap.study.errors import StudyError, suggest

MODEL, WIND = "model", "wind"
"""What the copies of the main OpenFAST and TurbSim files are called, and so their results."""

# For each file that the main file names: the switch for it, and the module that each position of the switch selects.
_MODULES = {
    "edfile": ("CompElast", {1: "ElastoDyn", 2: "ElastoDyn", 3: "SimpleElastoDyn"}),
    "bdbldfile": ("CompElast", {2: "BeamDyn"}),
    "inflowfile": ("CompInflow", {1: "InflowWind"}),
    "aerofile": ("CompAero", {1: "AeroDisk", 2: "AeroDyn"}),
    "servofile": ("CompServo", {1: "ServoDyn"}),
    "seastfile": ("CompSeaSt", {1: "SeaState"}),
    "hydrofile": ("CompHydro", {1: "HydroDyn"}),
    "subfile": ("CompSub", {1: "SubDyn", 2: "ExtPtfm"}),
    "mooringfile": ("CompMooring", {1: "MAP", 2: "FEAMooring", 3: "MoorDyn", 4: "OrcaFlex"}),
    "icefile": ("CompIce", {1: "IceFloe", 2: "IceDyn"}),
    "soilfile": ("CompSoil", {1: "SoilDyn"}),
}
_ROOT_NAMES = ("potfile", "wvkinfile")
"""Entries that name a family of data files by what comes before the dot."""
_BY_LIBRARY = 5
_LIBRARY = re.compile(r"\.(?:so(?:\.\d+)*|dll|dylib)$", re.IGNORECASE)


class Deck:
    """A model and its TurbSim input, held in memory with `settings` applied. The originals are only read."""

    def __init__(self, model: Path, wind: Path, settings: Mapping[str, Any], study_dir: Path) -> None:
        self._copies: dict[str, InputFile] = {}
        self.libraries: set[Path] = set()
        """These stay where they are, since a library finds the ones that it needs by its own place."""
        self._data: dict[Path, str] = {}
        self._named: dict[tuple[Path, str], InputFile] = {}
        self._settings = settings
        self._study_dir = study_dir
        self._set_in: dict[str, list[InputFile]] = {name: [] for name in settings}
        self._names = {model.resolve(): f"{MODEL}.fst", wind.resolve(): f"{WIND}.inp"}
        self.main = self._open(model, "OpenFAST")
        self.wind = self._open(wind, "TurbSim")
        self.main.require("EDFile")
        self.wind.require("RandSeed1")
        self._follow(self.main)
        self._follow(self.wind)

    @property
    def files(self) -> Collection[InputFile]:
        return self._copies.values()

    def module(self, *modules: str) -> InputFile | None:
        """The file of the first of `modules` that is switched on."""
        return next((file for file in self.files if file.module in modules), None)

    @property
    def structure(self) -> InputFile:
        if file := self.module("ElastoDyn", "SimpleElastoDyn"):
            return file
        raise StudyError(f"{self.main.path}: CompElast is {self.main.word('CompElast')}. Make it 1, 2 or 3.")

    def named_by(self, file: InputFile, name: str) -> InputFile:
        """The file that the entry `name` of `file` refers to."""
        if found := self._named.get((file.path, file.require(name)[0].name)):
            return found
        raise _not_found(file, file.require(name)[0])

    def entries_set_by(self, setting: str) -> list[tuple[InputFile, Entry]]:
        files = dict.fromkeys(self._set_in.get(setting, ()))
        return [(file, entry) for file in files for entry in file.find(setting.rpartition(".")[2]) if entry.chosen]

    def sources(self) -> list[Path]:
        return [*(file.path for file in self.files), *self._data, *self.libraries]

    def write(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for name, file in self._copies.items():
            file.write(folder / name)
        for path, name in self._data.items():
            shutil.copyfile(path, folder / name)

    def check_settings(self, other_names: tuple[str, ...]) -> None:
        """Refuse a setting that names no entry, or entries of several modules."""
        for name, files in self._set_in.items():
            if not files:
                raise StudyError(
                    f"'{name}' is in no file of a module that is switched on. {self._mend(name, other_names)}"
                )
            modules = list(dict.fromkeys(file.module for file in files))
            if len(modules) > 1:
                choices = " or ".join(f"{module}.{name.rpartition('.')[2]}" for module in modules)
                raise StudyError(f"'{name}' is an entry of several files. Write {choices}.")

    def check_usable(self) -> None:
        """Refuse what is sure to fail, or to go unnoticed."""
        if self.main.find("NRotors") and self.main.number("NRotors") != 1:
            raise StudyError(f"{self.main.path}: NRotors is {self.main.word('NRotors')}, but one rotor is the limit.")
        servo = self.module("ServoDyn")
        if servo and any(servo.number(mode) == _BY_LIBRARY for mode in ("PCMode", "VSContrl")) and not self.libraries:
            raise _not_found(servo, servo.require("DLL_FileName")[0])

    def _mend(self, name: str, other_names: tuple[str, ...]) -> str:
        known = [
            f"{file.module}.{entry.name}" if "." in name else entry.name
            for file in self.files
            for entry in file.entries
            if entry.name
        ]
        mend = suggest(name, [*known, *other_names])
        return mend if mend.startswith("Did") else f"Use one from its files, or {', '.join(other_names)}."

    def _open(self, path: Path, module: str) -> InputFile:
        file = self._copies[self._name_for(path)] = InputFile(_tidy(path), module)
        for name, value in self._settings.items():
            for entry in self._entries_for(name, file):
                if entry.chosen:
                    raise StudyError(f"the study sets {entry.name} of {path.name} twice. Keep one.")
                entry.value, entry.chosen = spelled(self._located(entry, value)), True
                self._set_in[name].append(file)
        return file

    def _entries_for(self, setting: str, file: InputFile) -> list[Entry]:
        place, _, name = setting.rpartition(".")
        if place and place.lower() not in (file.module.lower(), file.path.name.lower()):
            return []
        # Some namesakes leave no doubt: a module's "default" DT is the main file's, and ROSCO's DLL_FileName is spare.
        above = {other.module for other in self._set_in[setting]} - {file.module}
        spare = "default" if "OpenFAST" in above else "unused" if "ServoDyn" in above else None
        return [entry for entry in file.find(name) if entry.words[0].lower() != spare]

    def _located(self, entry: Entry, value: Any) -> Any:
        """A file that the study names is looked for beside the study first."""
        if isinstance(value, list | tuple):
            return [self._located(entry, item) for item in value]
        if isinstance(value, str) and _files_at(self._study_dir / value, entry):
            return str(self._study_dir / value)
        return value

    def _follow(self, file: InputFile) -> None:
        if file.module == "InflowWind":
            return  # TurbSim's wind replaces any that it names.
        for entry, module in self._references(file):
            for word in dict.fromkeys(entry.words):
                path = file.path.parent / word.replace("\\", "/")
                if not (found := _files_at(path, entry)):
                    continue
                if _LIBRARY.search(path.name):
                    self.libraries.add(_tidy(path))
                    entry.replace_word(word, str(path.resolve()))
                    continue
                name = self._name_for(path)
                entry.replace_word(word, name)
                if entry.stem in _ROOT_NAMES:
                    self._data |= {other: name + other.name.removeprefix(path.name) for other in found}
                else:
                    self._named[file.path, entry.name] = self._file_at(path, module)
            if entry.stem in _MODULES and entry is file.find(entry.stem)[0]:
                self.named_by(file, entry.stem)

    def _references(self, file: InputFile) -> Iterator[tuple[Entry, str]]:
        """The lines that may name a file, each with the module that such a file would belong to."""
        module = file.module
        for entry in file.entries:
            if entry.stem in _MODULES and file is self.main:
                switch, modules = _MODULES[entry.stem]
                if selected := modules.get(int(file.number(switch))):
                    yield entry, selected
            elif file is not self.main:
                # A list of files, such as the airfoils, has its name on the first line only.
                module = "Controller" if entry.stem == "dll_infile" else entry.name.partition("(")[0] or module
                yield entry, module

    def _file_at(self, path: Path, module: str) -> InputFile:
        name = self._name_for(path)
        if name not in self._copies:
            self._follow(self._open(path, module))
        return self._copies[name]

    def _name_for(self, path: Path) -> str:
        """A name in the run's one folder, which no other file and no result has."""
        if path.resolve() not in self._names:
            plain = re.sub(r"[^\w.+-]", "_", path.name, flags=re.ASCII)
            names = (f"{number}_{plain}" if number > 1 else plain for number in count(1))
            taken = set(self._names.values())
            self._names[path.resolve()] = next(
                name for name in names if name not in taken and name.partition(".")[0] not in (MODEL, WIND)
            )
        return self._names[path.resolve()]


def _tidy(path: Path) -> Path:
    """`path` without `..`. Links stay, so that a file keeps its name when the study moves, unless `..` leaves one."""
    plain = Path(os.path.normpath(path))
    return plain if plain.parent.resolve() == path.parent.resolve() else path.parent.resolve() / path.name


def _files_at(path: Path, entry: Entry) -> list[Path]:
    if entry.stem in _ROOT_NAMES:
        return sorted(other for other in _tidy(path).parent.glob(f"{glob.escape(path.name)}.*") if other.is_file())
    # Unlike Path.is_file, this accepts a word that is too long to be a file name.
    return [path] if os.path.isfile(path) else []  # noqa: PTH113


def _not_found(file: InputFile, entry: Entry) -> StudyError:
    return StudyError(f"{file.path}: {entry.name} is {entry.value}, which was not found. Mend it, or change it in set.")
