"""Turn what an adapter returned or raised into an outcome, before its logs are looked at."""

import errno
import math
from collections.abc import Callable, Mapping
from typing import Any

from shoalmap.adapters.failures import Crash, Failure, Lost, Missing, Unreadable
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.spec.problem import stored_name
from shoalmap.study.tables.numbers import parse_number

MACHINE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ESTALE, errno.EROFS, errno.ENFILE, errno.EAGAIN)


def verdict_of(action: Callable[[], Any], point: Mapping[str, Any]) -> tuple[Outcome, BaseException | None]:
    """Call `action`, which runs user code. Returns the outcome, and what was raised."""
    try:
        return _succeeded(action(), point), None
    except (Exception, SystemExit) as error:
        return failed(error), error


def message_of(error: BaseException) -> str:
    text = str(error) if isinstance(error, Failure | StudyError) else f"{type(error).__name__}: {error}"
    return text.encode(errors="replace").decode()


def failed(error: BaseException) -> Outcome:
    """The outcome of a run that ended with `error`."""
    message = " ".join(message_of(error).split())
    if isinstance(error, StudyError):
        return Outcome(Status.ERROR, message, kind=Kind.BAD_OUTPUT if isinstance(error, Unreadable) else Kind.OTHER)
    cause = message[:300]
    if isinstance(error, ImportError):
        return Outcome(Status.ERROR, cause)
    if isinstance(error, Lost):
        return Outcome(Status.LOST, cause, kind=error.kind)
    if isinstance(error, OSError) and error.errno in MACHINE_ERRNOS:
        return Outcome(Status.LOST, cause, kind=Kind.MACHINE)
    return Outcome(Status.CRASHED, cause or "crashed", kind=error.kind if isinstance(error, Crash) else Kind.EXIT)


def _succeeded(returned: Any, point: Mapping[str, Any]) -> Outcome:
    """The outcome of a run that returned. Words and lists among its outputs are passed over."""
    if returned is not None and not hasattr(returned, "items"):
        raise StudyError(f'the simulator returned a {type(returned).__name__}. Return a dict, such as {{"y": 1.5}}.')
    outputs, missing = {}, {}
    for key, value in () if returned is None else returned.items():
        name = str(key)
        stored = stored_name(name, point)
        if value is None or isinstance(value, Missing):
            missing[stored] = value or Missing("it is null")
        elif (number := _number(name, value)) is not None:
            if not math.isfinite(number):
                raise Crash(f"output {name} is {'NaN' if math.isnan(number) else 'infinite'}", kind=Kind.BAD_OUTPUT)
            outputs[stored] = number
    if missing and not outputs:
        name, gap = next(iter(missing.items()))
        raise Crash(f"missing output {name}: {gap.why}", kind=gap.kind)
    kind = Kind.MISSING_FILE if any(gap.kind is Kind.MISSING_FILE for gap in missing.values()) else Kind.OTHER
    return Outcome(Status.OK, outputs=outputs, kind=kind, missing={name: gap.why for name, gap in missing.items()})


def _number(name: str, value: Any) -> float | None:
    if isinstance(value, str):
        if set(value.strip()) == {"*"}:
            raise Crash(f"output {name} overflowed its field (*****)", kind=Kind.BAD_OUTPUT)
        return parse_number(value)
    if getattr(value, "size", None) == 1:
        from numpy.ma import is_masked  # Here, so that runs which use no NumPy do not load it.

        value = math.nan if is_masked(value) else value.item()
    if isinstance(value, complex):
        raise Crash(f"output {name} is complex", kind=Kind.BAD_OUTPUT)
    return float(value) if hasattr(value, "__float__") and not hasattr(value, "__len__") else None
