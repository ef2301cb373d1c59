"""What `box` and `sensitivity` show, and the options that name inputs, outputs and designs."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from shoalmap.acquisitions.results import Ranges
from shoalmap.snapshot import Snapshot
from shoalmap.study.errors import StudyError
from shoalmap.study.space.inputs import Point
from shoalmap.study.spec.loading import read_scalar
from shoalmap.study.words import spell_range

if TYPE_CHECKING:
    import pandas as pd

_OUTPUTS_SHOWN = 10


def listed(texts: Sequence[str] | None, names: Collection[str] = ()) -> list[str]:
    """The items of an option that may be repeated, or given with commas. One of `names` may hold a comma."""
    parts = (part for text in texts or () for part in ([text] if text in names else text.split(",")))
    return [part.strip() for part in parts if part.strip()]


def design_from(results: Snapshot, option: str, texts: Sequence[str] | None) -> Point | None:
    """The design that an option names, as the number of a run, as settings NAME=VALUE, or as both."""
    design: Point = {}
    for word in listed(texts):
        name, equals, value = (part.strip() for part in word.partition("="))
        if equals:
            design[name] = read_scalar(value)
        elif run := next((run for run in results.runs if str(run.id) == word.lstrip("0")), None):
            design = {name: run.point[name] for name in results.study.space.columns if name in run.point} | design
        else:
            raise StudyError(f"{option}: found '{word}'. Give the number of a run, or settings such as NAME=VALUE.")
    return design or None


def describe_box(results: Snapshot, box: Ranges | None, confidence: float, around: Point | None) -> str:
    if box is None:
        what = "That design is not" if around else "No design is"
        mend = "Move it away from the limits, add runs near it" if around else "Add runs"
        return f"{what} safe at a confidence of {confidence:g}, so there is no box. {mend}, or lower --confidence."
    width = max(map(len, box))
    ranges = (f"  {name:{width}}  {spell_range(within, results.study.inputs[name])}" for name, within in box.items())
    return "\n".join([f"Ranges that are safe together, at a confidence of {confidence:g}:", *ranges])


def default_outputs(results: Snapshot) -> list[str]:
    """Feasibility, what the study needs, and a few other outputs, since each costs a model."""
    needed, given = results.study.needed_outputs, results.learner.history.outputs
    others = [name for name in given if name not in needed]
    return ["feasible", *needed, *others[: max(_OUTPUTS_SHOWN - len(needed), 0)]]


def describe_indices(name: str, table: "pd.DataFrame") -> Iterator[str]:
    known, width = table.dropna(), max(len(name), *(len(one) + 2 for one in table.index))
    if len(known):
        yield f"{name:{width}}  first  total"
    for one, (first, total) in known.sort_values("total", ascending=False).iterrows():
        yield f"{f'  {one}':{width}}  {first:5.2f}  {total:5.2f}"
    if why := table.attrs["withheld"]:
        yield f"{'  The rest' if len(known) else name}: withheld, since {why}."


def indices_as_json(table: "pd.DataFrame") -> dict[str, Any]:
    rows = table.to_dict("index").items()
    indices = {name: None if math.isnan(row["total"]) else row for name, row in rows}
    return {"indices": indices, "withheld": table.attrs["withheld"]}
