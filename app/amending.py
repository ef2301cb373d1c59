"""`shoalmap amend`: pick runs by number or cause, change them all or none, and say what was done."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from shoalmap.flows.loop.backlog import under_way
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.amendments import Action, Amendments
from shoalmap.study.ledger.corrections import correction_of
from shoalmap.study.ledger.labels import kind_of, labelled
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.loading import StudyFile
from shoalmap.study.units import counted
from shoalmap.study.words import spell_runs

_DONE = {
    Action.SET_ASIDE: "Set aside {}.",
    Action.CRASHED: "Recorded {} as crashed.",
    Action.AGAIN: "The next `run` simulates {} again.",
    None: "Restored {}.",
}


def amend(file: StudyFile, action: Action | None, words: Sequence[str], cause: str | None, reason: str | None) -> str:
    """Apply `action`, or undo the latest if it is None, to the runs that `words` number and whose cause has `cause`."""
    if not words and not cause:
        raise StudyError("name the runs: give numbers or ranges, such as 3 7-12, or --cause TEXT.")
    if not file.results.is_dir():
        raise file.fault(f"there are no runs in {file.results}. If the results are elsewhere, name them with --dir.")
    with Ledger.writing(file.results) as ledger, ledger.transaction():
        active, aside, amendments = ledger.records(), ledger.records(set_aside=True), Amendments(ledger)
        runs = {run.id: run for run in [*active, *aside]}
        chosen = _numbered(words, runs) if words else set(runs)
        if cause:
            shown = labelled(file.study, [*active, *aside])
            chosen = _with_cause(cause, [run for run in shown if run.id in chosen], amendments)
        newer = {earlier: run.id for run in runs.values() for earlier in correction_of(run).replaced}
        changed, left = [], defaultdict(list)
        for run in map(runs.__getitem__, sorted(chosen)):
            if why := _obstacle(file, action, run, reason) if action else _nothing_to_undo(run, amendments, newer):
                left[why].append(run.id)
            elif action:
                amendments.apply(action, run, reason or "you called it crashed")
                changed.append(run)
            else:
                changed.append(amendments.undo(run))
        remarks = [f"Left {spell_runs(ids)} alone: {why}." for why, ids in left.items()]
        if not changed:
            raise file.fault(f"nothing was changed. {' '.join(remarks)}")
        amendments.save()
        remarks += _consequences(file, ledger, action, changed)
    return "\n".join([_DONE[action].format(spell_runs([run.id for run in changed])), *remarks])


def _numbered(words: Sequence[str], known: Collection[int]) -> set[int]:
    numbers: set[int] = set()
    last = max(known, default=0)
    for word in re.sub(r"\s*(-|\N{EN DASH}|\.\.|:)\s*", "-", " ".join(words)).replace(",", " ").split():
        if not (match := re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", word)):
            raise StudyError(f"found '{word}' as a run. Write a number, a range such as 7-12, or --cause TEXT.")
        first, end = int(match[1]), int(match[2] or match[1])
        if first > end:
            raise StudyError(f"the range {word} runs backwards. For a folder named so, give only the run, {first}.")
        if missing := [number for number in (first, end) if number not in known]:
            raise StudyError(f"there is no run {missing[0]}: the last is {last}. `export` lists them.")
        numbers.update(number for number in range(first, end + 1) if number in known)
    return numbers


def _with_cause(text: str, runs: list[Record], amendments: Amendments) -> set[int]:
    """By its cause now or before it was amended, in full or as `status` groups it."""

    def causes(run: Record) -> Iterator[str]:
        earlier = amendments.latest(run)
        for cause in filter(None, (run.outcome.cause, earlier.outcome.cause if earlier else "")):
            yield from (cause, kind_of(cause))

    wanted = text.strip().casefold()
    if found := {run.id for run in runs if any(wanted in cause.casefold() for cause in causes(run))}:
        return found
    raise StudyError(
        f"--cause: none of the {counted(len(runs), 'run')} has '{text}' in its cause. `status` lists the causes."
    )


def _obstacle(file: StudyFile, action: Action, run: Record, reason: str | None) -> str | None:
    if run.set_aside:
        return "set aside already"
    if action is Action.SET_ASIDE:
        return None
    if under_way(run):
        return "started, and not yet collected by `run`"
    if action is Action.CRASHED:
        return "crashed already" if run.outcome.status is Status.CRASHED and not reason else None
    if not run.outcome.is_result:
        return "waiting for `run` already"
    if file.study.simulator is None:
        return "the study has no simulator"
    return None if file.study.space.fits(run.point) else "outside the study's present inputs, bounds or rules"


def _nothing_to_undo(run: Record, amendments: Amendments, newer: dict[int, int]) -> str | None:
    if run.id in newer:
        return f"an earlier version of run {newer[run.id]}; import its row of `export --set-aside` to bring it back"
    if run.set_aside:
        return None
    if not amendments.latest(run):
        return "neither amended nor set aside"
    return "started, and not yet collected by `run`" if under_way(run) else None


def _consequences(file: StudyFile, ledger: Ledger, action: Action | None, changed: list[Record]) -> Iterator[str]:
    if action is None:
        if others := [run.id for run in changed if run.simulator not in (None, ledger.note("simulator"))]:
            yield f"Another version of the simulator made {spell_runs(others)}. Use --again if that matters."
        return
    needed = sum(run.outcome.is_result for run in ledger.records()) + len(changed)
    if action is Action.AGAIN and needed > (file.study.budget or 0):
        yield f"For that, raise the budget to {needed}."
    yield "--restore undoes this."
