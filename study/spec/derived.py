"""Outputs that are worked out from a run's inputs and other outputs. The ledger never holds them."""

import math
import re
from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any

from shoalmap.study.errors import StudyError, suggest
from shoalmap.study.space.inputs import Input, Point

if TYPE_CHECKING:
    from shoalmap.study.space.rules import Formula


class DerivedOutputs:
    """The formulas under `derive`, and those that stand for an output in an objective or a limit.

    A simulator may itself give an output called `L/D`, so such a name is a formula only where it is not `given`.
    """

    def __init__(self, inputs: Mapping[str, Input], derive: Mapping[str, str], needed: Mapping[str, str]) -> None:
        self._inputs, self._named = inputs, derive
        formulas = {name: self._parse(f"derive.{name}", text) for name, text in derive.items()}
        self._malformed: dict[str, StudyError] = {}
        """Why each name that looks like a formula is not one."""
        for name, key in needed.items():
            if name not in derive and re.search(r"[-+*/^(]", name):
                try:
                    formulas[name] = self._parse(key, name)
                except StudyError as error:
                    self._malformed[name] = error
        try:
            order = TopologicalSorter({name: formula.names for name, formula in formulas.items()}).static_order()
            self.formulas = {name: formulas[name] for name in order if name in formulas}
            """Each comes after those that it uses."""
        except CycleError as error:
            circle = " needs ".join(f"'{name}'" for name in reversed(error.args[1]))
            raise StudyError(f"derive: {circle}. Give a derived output a name of its own.") from None

    def _parse(self, key: str, text: str) -> "Formula":
        # Imported here because commands that only read the ledger should not wait for NumPy.
        from shoalmap.study.space.rules import Formula

        formula = Formula(key, text)
        if not formula.names:
            raise StudyError(f"{key}: '{text}' names no input or output, so it is the same for every run.")
        # Arithmetic on a choice that is a word is refused now, and not when a run has that choice.
        options = {name: spec.choices or (spec.value or 1.0,) for name, spec in self._inputs.items()}
        typical = {name: options.get(name, (1.0,))[0] for name in formula.names}
        for name in formula.names:
            for option in options.get(name, (1.0,)):
                formula.value(typical | {name: option})
        return formula

    @property
    def mentioned(self) -> list[str]:
        """The names in the formulas that must be the simulator's outputs."""
        names = dict.fromkeys(name for formula in self.formulas.values() for name in formula.names)
        return [name for name in names if name not in self._inputs and name not in self.formulas]

    def added_to(self, point: Point, outputs: Mapping[str, float], given: Collection[str] = ()) -> dict[str, float]:
        """`outputs`, with each derived one that they suffice for. That is NaN or infinite where it is undefined."""
        result = {name: value for name, value in outputs.items() if name not in self._named}
        for name, formula in self.formulas.items():
            values: dict[str, Any] = {one: point.get(one, result.get(one)) for one in formula.names}
            is_wanted = name in self._named or not (name in outputs or name in given)
            if is_wanted and all(self._is_usable(*item) for item in values.items()):
                result[name] = formula.value(values)
        return result

    def defined(self, point: Point, outputs: Mapping[str, float]) -> dict[str, float]:
        """As `added_to`, less those that are undefined."""
        return {name: value for name, value in self.added_to(point, outputs).items() if math.isfinite(value)}

    def _is_usable(self, name: str, value: Any) -> bool:
        """An old run may have a word where the study now has a number, or the reverse."""
        spec = self._inputs.get(name)
        options = (spec.choices or (spec.value,)) if spec else ()
        return value is not None and isinstance(value, str) in {isinstance(option, str) for option in options or [0]}

    def sources(self, wanted: Mapping[str, str], given: Collection[str]) -> dict[str, str]:
        """What the simulator must give for the `wanted` outputs. Each comes with the key that asks for it."""
        found = dict(wanted)
        for name, formula in reversed(self.formulas.items()):
            if name in found and self._is_derived(name, given):
                del found[name]
                found |= {one: found.get(one, formula.key) for one in formula.names if one not in self._inputs}
        return found

    def check(self, wanted: Mapping[str, str], given: Collection[str], producer: str) -> None:
        """Refuse unless the outputs `given` by `producer` suffice for those `wanted`, and for every formula."""
        for name in self._named:
            if name in given:
                raise StudyError(f"derive.{name}: {producer} gives an output of this name. Rename the derived one.")
        for name, key in self.sources({**dict.fromkeys(self._named, "derive"), **wanted}, given).items():
            if name not in given:
                mend = suggest(name, [*given, *self._named])
                if fault := self._malformed.get(name):
                    mend += f" Nor is it a formula: {str(fault).removeprefix(f'{key}: ')}"
                raise StudyError(f"{key}: {producer} gives no output '{name}'. {mend}")

    def _is_derived(self, name: str, given: Collection[str]) -> bool:
        if name in self._named or name in given:
            return name in self._named
        # With no spaces and no known part, `von-mises` is more likely the name of an output.
        parts = self.formulas[name].names
        return " " in name or any(one in given or one in self._inputs or one in self._named for one in parts)
