"""`predict`: predictions for a table of points."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from shoalmap.results import Results
from shoalmap.study.errors import StudyError
from shoalmap.study.tables.sheets import open_sheet
from shoalmap.tables.columns import InputColumns, find_columns
from shoalmap.tables.writing import guarded, say, unread_sheets, write_rows

_BLOCK = 16_384
_MANY_OUTPUTS = 20


def predict_points(
    results: Results,
    path: Path,
    stream: TextIO,
    *,
    confidence: float | None = None,
    outputs: Sequence[str] | None = None,
) -> None:
    """Nothing reaches `stream` unless every row can be read."""
    import pandas as pd

    if outputs is None and (count := len(results.learner.history.outputs)) > _MANY_OUTPUTS:
        say(f"Fitting a model to each of {count} outputs. To save time, name the ones that you need with --outputs.")
    inputs = results.study.inputs
    varying = results.study.chosen or list(results.study.space.columns)
    with open_sheet(path, varying) as sheet, tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as held:
        places = find_columns(sheet, inputs, range(len(sheet.headings)))
        # A table of designs has none of the inputs that are not chosen.
        if results.study.chosen and all(inputs[name].chosen for name in places):
            inputs = {name: spec for name, spec in inputs.items() if spec.chosen}
        columns = InputColumns(sheet, inputs, places)
        names = None
        for block in columns.blocks(_BLOCK):
            given = block.inputs()
            predicted = results.predict(pd.DataFrame(given), confidence, outputs)
            names = list(predicted)
            echoed = [values if inputs[name].numeric else guarded(values) for name, values in given.items()]
            write_rows(held, zip(*echoed, *(predicted[name].tolist() for name in names), strict=True))
        if names is None:
            raise StudyError(f"{sheet.place}: there are no rows below the header. Add a row for each point.")
        write_rows(stream, [guarded([*inputs, *names])])
        held.seek(0)
        shutil.copyfileobj(held, stream)
    if warning := results.activity.warning:
        say(warning)
    if sheet.unread:
        say(unread_sheets(sheet.unread))
