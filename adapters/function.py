"""The `python` adapter: a function that takes the inputs by keyword and returns a dict."""

import inspect
from annotationlib import Format
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from shoalmap.adapters.simulator import Run, Simulator
from shoalmap.study.errors import StudyError
from shoalmap.study.importing import import_object
from shoalmap.study.spec.simulator import SimulatorKeys


class FunctionSimulator(Simulator):
    def __init__(self, keys: SimulatorKeys, study_dir: Path) -> None:
        super().__init__(keys.options, study_dir)
        self._reference = str(keys.python)

    def simulate(self, point: dict[str, Any], run: Run) -> Mapping[str, Any] | None:
        function = import_object(self._reference, "simulator.python")
        keywords = {**self.options, **point}
        try:
            # Its annotations may name types that are imported only for a type checker.
            signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
            if "seed" in signature.parameters:
                keywords.setdefault("seed", run.seed)
            signature.bind(**keywords)
        except TypeError as error:
            raise StudyError(
                f"simulator.python: {self._reference} cannot take the inputs {', '.join(keywords)}: {error}. "
                "Give it one keyword for each."
            ) from None
        return function(**keywords)
