"""The error that users see."""

from collections.abc import Iterable
from difflib import get_close_matches


class StudyError(ValueError):
    """The study, its set-up or a file given to it is wrong. The message says what was found and what to do."""


def suggest(found: object, known: Iterable[str]) -> str:
    """The mend for a name that is not among `known`."""
    by_folded = {name.casefold(): name for name in known}
    close = get_close_matches(str(found).casefold(), by_folded, n=1)
    if close:
        return f"Did you mean '{by_folded[close[0]]}'?"
    return f"Use one of: {', '.join(by_folded.values())}." if by_folded else "There are none."
