"""What a study has learned about the lines that its failures print."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from shoalmap.study.ledger.outcome import Outcome

Lines = frozenset[str]


def text_of(outcome: Outcome) -> str:
    """All that tells one failure from another."""
    return "\n".join([outcome.log_tail, *outcome.hints, outcome.cause])


@lru_cache(maxsize=4096)
def lines_of(text: str) -> Lines:
    """Without the numbers, hosts and paths that differ from run to run. An exit code is kept."""
    masked = re.sub(r"(?<!\S)(?<!exit code )\S*[\d#]\S*", "#", text)
    return frozenset(" ".join(line.split()) for line in masked.splitlines()) - {""}


@dataclass
class Wording:
    harmless: set[str] = field(default_factory=set)
    """Printed by runs that succeeded."""
    transient: set[str] = field(default_factory=set)
    """Printed by failures that were the machine's: the same run has succeeded, before or since."""
    lasting: set[Lines] = field(default_factory=set)
    """For each confirmed crash, what it printed every time."""

    def own(self, outcome: Outcome) -> Lines:
        """The lines that mark it as a failure."""
        return lines_of(text_of(outcome)) - self.harmless

    def hint(self, outcome: Outcome) -> str | None:
        """What its words say of the machine, unless successes say it too."""
        return next((says for line, says in outcome.hints.items() if not lines_of(line) <= self.harmless), None)

    def repeats_an_outage(self, outcome: Outcome) -> bool:
        own = self.own(outcome)
        return bool(own) and own <= self.transient

    def is_the_machines(self, outcome: Outcome) -> bool:
        """Whether its words suggest the machine, and an earlier failure with the same words was the machine's."""
        return bool(self.hint(outcome)) and self.repeats_an_outage(outcome)

    def differs(self, earlier: str, outcome: Outcome) -> bool:
        """Whether it failed in another way than the failure with the text `earlier`."""
        log, _, cause = earlier.rpartition("\n")
        lines, now = lines_of(log) - self.harmless, lines_of(text_of(outcome))
        return not lines_of(cause) <= now or (bool(lines) and lines.isdisjoint(now))

    def is_confirmed_crash(self, outcome: Outcome) -> bool:
        """Whether it prints all that a confirmed crash printed, and no further hint."""
        own, hinted = self.own(outcome), lines_of("\n".join(outcome.hints)) - self.harmless
        return any(hinted <= lines - self.harmless <= own for lines in self.lasting)

    def is_suspect(self, outcome: Outcome) -> bool:
        """Whether its words are a reason to run it again."""
        return (bool(self.hint(outcome)) or self.repeats_an_outage(outcome)) and not self.is_confirmed_crash(outcome)
