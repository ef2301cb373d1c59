"""The command that corrects the record."""

from typing import Annotated

import typer

from shoalmap.cli.common import Dir, Study, app, show_new_answer, study_file
from shoalmap.study.errors import StudyError


@app.command()
def amend(
    study: Study,
    runs: Annotated[list[str] | None, typer.Argument(help="Numbers and ranges, such as 3 7-12.")] = None,
    dir: Dir = None,
    cause: Annotated[str | None, typer.Option(help="Only runs whose cause contains this text.")] = None,
    set_aside: Annotated[bool, typer.Option("--set-aside", help="Stop counting the runs.")] = False,
    crashed: Annotated[bool, typer.Option("--crashed", help="Call the runs crashed.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Have the next `run` simulate them again.")] = False,
    restore: Annotated[bool, typer.Option("--restore", help="Undo the latest of those for each run.")] = False,
    reason: Annotated[str | None, typer.Option(help="With --crashed: the cause to record.")] = None,
) -> None:
    """Set runs aside, call them crashed or run them again, or undo that."""
    from shoalmap.amending import amend
    from shoalmap.study.ledger.amendments import Action

    flags = {Action.SET_ASIDE: set_aside, Action.CRASHED: crashed, Action.AGAIN: again, None: restore}
    actions = [action for action, given in flags.items() if given]
    if len(actions) != 1:
        raise StudyError("give one of --set-aside, --crashed, --again and --restore.")
    if reason and not crashed:
        raise StudyError("--reason goes with --crashed. To pick runs by their cause, use --cause.")
    print(amend(study_file(study, dir), actions[0], runs or [], cause, reason), flush=True)
    show_new_answer(study, dir)
