"""Turn what an adapter returned or raised into an outcome: whose fault was it?"""

import errno
import math
import os
import re
import tempfile
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from shoalmap.adapters.simulator import Crash, Lost, Missing, Run
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.spec.problem import RESERVED_NAMES
from shoalmap.study.tables.numbers import parse_number

DISK_FULL = "the disk is full"
_MACHINE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ESTALE, errno.EROFS, errno.ENFILE, errno.EAGAIN)
_LICENCE = r"(?:licen[cs](?:e|es|ing)|flexlm|flexnet|lmgrd)"
_FAILED = r"(?:fail(?:ed|ure)?|denied|unavailable|not available|not responding|is down|expired|exhausted|all in use)"
_MACHINE_FAULTS = {
    DISK_FULL: r"No space left on device|Disk quota exceeded",
    "the file system failed": r"Stale (?:NFS )?file handle|Input/output error",
    "the queue ended the job": r"CANCELLED AT \d|DUE TO (?:TIME LIMIT|PREEMPTION|NODE FAILURE)|job killed: walltime"
    r"|TERM_(?:RUNLIMIT|PREEMPT)|process killed \(SIGTERM\)",
    "no licence": rf"\b{_LICENCE}\b[\w :'()-]{{0,40}}\b{_FAILED}\b|\b{_LICENCE} (?:manager |server |checkout )?error"
    rf"|\b(?:no|not enough|insufficient) (?:\w+ ){{0,2}}{_LICENCE}\b(?! (?:is )?(?:required|needed))"
    rf"|\b(?:cannot|can't|could not|unable to|failed to) [\w -]{{0,40}}\b{_LICENCE}\b"
    r"|licensed number of users|\ball (?:\w+ )?licen[cs]es (?:are )?in use",
}
_PROBE_BYTES = 1 << 18


def verdict_of(action: Callable[[], Any], point: Mapping[str, Any], run: Run, *, live: bool = True) -> Outcome:
    """Call `action`, which runs user code. Unless `live`, the run ended earlier and its log is left as it is."""
    try:
        return _succeeded(action(), point)
    except (Exception, SystemExit) as error:
        explained = isinstance(error, Crash | Lost | StudyError)
        if live and (not explained or error.__cause__):
            with suppress(OSError):  # The disk may be full.
                traceback.print_exception(error.__cause__ if explained else error)
        return failed(error, run, live=live)


def failed(error: BaseException, run: Run, *, live: bool = True) -> Outcome:
    """The outcome of a run that ended with `error`."""
    message = " ".join(str(error).split()).encode(errors="replace").decode()
    if isinstance(error, StudyError):
        return Outcome(Status.ERROR, message)
    cause = (message if isinstance(error, Crash | Lost) else f"{type(error).__name__}: {message}")[:300]
    if isinstance(error, ImportError):
        return Outcome(Status.ERROR, cause)
    kind = error.kind if isinstance(error, Crash | Lost) else Kind.EXIT
    if isinstance(error, Lost) or (isinstance(error, OSError) and error.errno in _MACHINE_ERRNOS):
        return Outcome(Status.LOST, cause, kind=kind if isinstance(error, Lost) else Kind.MACHINE)
    evidence = f"{message}\n{_without_source_lines(run.log_tail())}"
    for fault, signs in _MACHINE_FAULTS.items():
        if re.search(signs, evidence, re.IGNORECASE):
            return Outcome(Status.LOST, fault)
    if live and disk_is_full(run.dir):
        return Outcome(Status.LOST, DISK_FULL, kind=Kind.MACHINE)
    return Outcome(Status.CRASHED, cause or "crashed", kind=kind)


def _without_source_lines(log: str) -> str:
    """A traceback quotes code and paths, whose words say nothing about the machine."""
    return re.sub(r'(?m)^  File ".*\n(    .*\n)*', "", log)


def disk_is_full(folder: Path) -> bool:
    """A program that fails on a full disk cannot log why."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(os.urandom(_PROBE_BYTES))
    except OSError as error:
        return error.errno in _MACHINE_ERRNOS
    return False


def _succeeded(returned: Any, point: Mapping[str, Any]) -> Outcome:
    """The outcome of a run that returned. Words and lists among its outputs are passed over."""
    if returned is not None and not hasattr(returned, "items"):
        raise StudyError(f'the simulator returned a {type(returned).__name__}. Return a dict, such as {{"y": 1.5}}.')
    outputs, missing = {}, {}
    for key, value in () if returned is None else returned.items():
        name = str(key)
        stored = f"{name}_output" if name in point or name in RESERVED_NAMES else name
        if value is None or isinstance(value, Missing):
            missing[stored] = value or Missing("it is null")
        elif (number := _number(name, value)) is not None and not (name in point and point[name] == number):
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
        value = value.item()
    if isinstance(value, complex):
        raise Crash(f"output {name} is complex")
    return float(value) if hasattr(value, "__float__") and not hasattr(value, "__len__") else None
