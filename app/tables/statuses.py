"""Find the column that says what became of each run, as people and other tools name and fill it."""

import re
from collections.abc import Sequence

from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.outcome import Status
from shoalmap.study.tables.cells import fold, is_gap
from shoalmap.tables.columns import Block

_WORDS = {
    word: status
    for status, words in {
        Status.OK: "ok okay success succeeded successful pass passed done complete completed converged finished ran",
        Status.CRASHED: "crashed crash fail failed failure diverged notconverged timeout timedout",
        Status.LOST: "lost cancelled canceled",
        Status.ERROR: "error",
        Status.PENDING: "pending todo",
    }.items()
    for word in words.split()
}
_UNFINISHED = {"pruned", "abandoned", "earlystopped", "stale", "running", "queued", "waiting", "candidate", "staged"}
_ANSWERS = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}
_STATUS_NAME = re.compile(r"(run|trial|job|case|sim|simulation|solver|test|eval)?(status|state|outcome|result)")
_EXIT_CODE_NAME = re.compile(r"(exit|return)(code|status)")
_MEND = "Write ok or crashed for each row in a column named status"


def status_of(cell: str) -> Status | None:
    return _WORDS.get(_word(cell))


def is_unfinished(cell: str) -> bool:
    """Whether another tool says that the run was stopped early or has not ended: neither a success nor a crash."""
    return _word(cell) in _UNFINISHED


def is_status_name(name: str) -> bool:
    return bool(_STATUS_NAME.fullmatch(fold(name)))


def read_statuses(block: Block, column: int) -> list[Status | None]:
    """From a column of status words."""
    for row, cell in enumerate(block.cells[column]):
        if not is_gap(cell) and status_of(cell) is None:
            raise block.fault(row, column, f"found {cell[:60]!r}. Write ok, crashed, lost, error or pending")
    return list(map(status_of, block.cells[column]))


def find_statuses(block: Block, spare: Sequence[int]) -> tuple[list[Status | None], list[int]]:
    """For a table with no column named `status`: each row's status, and the `spare` columns that gave it.

    A run succeeded only if none of them says otherwise. A column that may be one, but has no sure meaning, is refused.
    """
    found = {at: statuses for at in spare if (statuses := _understood(block, at))}
    if not found:
        for at in spare:
            _refuse_if_doubtful(block, at)
        return [None] * len(block.rows), []
    rows = ([status for status in row if status] for row in zip(*found.values(), strict=True))
    return [max(row, key=list(Status).index, default=None) for row in rows], list(found)


def _understood(block: Block, column: int) -> list[Status | None] | None:
    name, cells = fold(block.sheet.headings[column].name), block.cells[column]
    given = {cell for cell in cells if not is_gap(cell)}
    if is_status_name(name) and any(map(status_of, given)) and not any(map(_is_number, given)):
        return read_statuses(block, column)
    meant = status_of(re.sub(r"^(is|has|run|sim|solver)|flag$|\?$", "", name))
    if given and meant in (Status.OK, Status.CRASHED) and None not in map(_answer, given):
        ran = {cell: _answer(cell) == (meant is Status.OK) for cell in given}
    elif given and _EXIT_CODE_NAME.fullmatch(name) and all(map(_is_code, given)):
        ran = {cell: _answer(cell) is False for cell in given}
    else:
        return None
    return [None if cell not in ran else Status.OK if ran[cell] else Status.CRASHED for cell in cells]


def _refuse_if_doubtful(block: Block, column: int) -> None:
    heading = block.sheet.headings[column]
    given = {cell for cell in block.cells[column] if not is_gap(cell)}
    answers, words = set(map(_answer, given)), set(map(status_of, given))
    if is_status_name(heading.name):
        # A result may be a count, and a state of matter is no status; but an outcome of 2 is a code.
        is_coded = fold(heading.name).endswith(("status", "outcome")) and all(
            _is_code(cell) or not _is_number(cell) for cell in given
        )
        is_doubtful = bool(given) and (None not in answers or is_coded)
    else:
        is_flag = answers == {True, False} and not any(_word(cell).startswith(("y", "n")) for cell in given)
        is_doubtful = is_flag or words == {Status.OK, Status.CRASHED}
    if is_doubtful:
        shown = " and ".join(repr(cell[:20]) for cell in sorted(given)[:3])
        raise StudyError(
            f"{block.sheet.place}: the column '{heading.text}' holds {shown}, so it may say which runs crashed, but "
            f"its name does not say how. {_MEND}; or, if 1 means that a run succeeded or crashed, name it so: "
            "succeeded or crashed."
        )


def _word(cell: str) -> str:
    """Python prints a member of an enumeration as TrialState.COMPLETE."""
    return re.sub(r"^trial(state|status)\.", "", fold(cell).rstrip(".!"))


def _answer(cell: str) -> bool | None:
    digit = re.fullmatch(r"([01])([.,]0*(e[-+]?0+)?)?", _word(cell))
    return digit[1] == "1" if digit else _ANSWERS.get(_word(cell))


def _is_code(cell: str) -> bool:
    return bool(re.fullmatch(r"-?\d{1,3}([.,]0)?", cell))


def _is_number(cell: str) -> bool:
    return cell.lstrip("+-.,")[:1].isdigit()
