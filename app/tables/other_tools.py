"""Open a table of runs, with the names that Optuna, Ax and Dakota give their columns taken for what they mean."""

import re
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from shoalmap.study.errors import StudyError
from shoalmap.study.spec.study import Study
from shoalmap.study.tables.cells import fold
from shoalmap.study.tables.sheets import Sheet, open_sheet

_BOOKKEEPING = re.compile(
    r"%?(run|case|job|test|sample|trial|row|batch|sim|eval)?(id|no\.?|nr\.?|number|index|#)?"
    r"|date|day|timestamp|notes?|comments?|remarks?|unnamed:\d+"
    r"|interface|armname|generation(method|node)|systemattrs.*"
)
_OPTUNA_PREFIX = re.compile(r"^(params_|user_attrs_|values?_(?!\d+$))")


def is_bookkeeping(name: str) -> bool:
    """Whether a column of this name only numbers or describes the runs."""
    return bool(_BOOKKEEPING.fullmatch(fold(name)))


@contextmanager
def open_runs(path: Path, study: Study, welcome: Collection[str]) -> Iterator[Sheet]:
    varying = [name for name, spec in study.inputs.items() if spec.width]
    with ExitStack() as resources:
        sheet = None
        try:
            sheet = resources.enter_context(open_sheet(path, varying, welcome))
        except StudyError:
            with suppress(StudyError):
                sheet = resources.enter_context(open_sheet(path, [f"params_{name}" for name in varying], ["state"]))
            if sheet is None:
                raise
            _rename_optunas(sheet, study)
        yield sheet


def _rename_optunas(sheet: Sheet, study: Study) -> None:
    """Optuna calls its one objective `value`, unless it was told a name."""
    names = [_OPTUNA_PREFIX.sub("", heading.name) for heading in sheet.headings]
    if study.objective and fold(study.objective) not in map(fold, names):
        names = [study.objective if name == "value" else name for name in names]
    sheet.headings = [replace(heading, name=name) for heading, name in zip(sheet.headings, names, strict=True)]
