"""Lines whose words suggest that the machine failed. They prove nothing, so the driver only tries such a run again."""

import re

from shoalmap.adapters.exits import RANK_FAILED, RANK_FAULTED

_LICENCE = r"(?:licen[cs](?:e|es|ed|ing)\b|flexlm|flexnet|lmgrd|dongle)"
_TROUBLE = (
    r"\b(?:fail|denied|unavailable|unable|not\b|no\b|cannot|can't|down\b|expire|exhaust|in use|error|insufficient"
    r"|exceed|reached|waiting|queued|lost\b|timed out|refused|invalid)"
)
_ENDED = "ended from outside"
_SIGNS = {
    "no licence": rf"{_LICENCE}.*{_TROUBLE}|{_TROUBLE}.*{_LICENCE}",
    "the disk is full": r"no space left|quota exceeded|disk (?:is )?full|not enough (?:disk )?space",
    "the file system failed": r"stale (?:nfs )?file handle|input/output error|i/o error|read-only file system"
    r"|transport endpoint|too many open files",
    "the network failed": r"connection ?(?:refused|reset|timed out|closed|error)|no route to host|is unreachable"
    r"|in name resolution|service not known|could not resolve host|lost communication|socket timed out",
    "the queue ended the job": r"due to (?:time limit|preemption|node failure|job requeue)|job killed: walltime"
    r"|term_(?:runlimit|preempt)|node failure",
    "the launcher failed": r"unable to (?:create (?:job )?step|allocate resources|confirm allocation)|launch failed"
    r"|not enough slots|daemon has unexpectedly failed|fork: (?:retry|resource)",
    "the device failed": r"no cuda-capable device|busy or unavailable|uncorrectable ecc",
    _ENDED: r"cancelled at \d|process killed \(sigterm\)|signal (?:number )?15\b|ranks were terminated"
    r"|or sig\w+ from outside",
}
_PATTERNS = {suggestion: re.compile(signs) for suggestion, signs in _SIGNS.items()}
# Every sign holds one of these. Looking for them first is fifty times quicker than trying each pattern on each line.
_KEYWORDS = (
    *("licen", "flex", "lmgrd", "dongle", "space", "quota", "disk", "file", "/o", "endpoint", "connection", "host"),
    *("unreachable", "name res", "not known", "communication", "socket", "due to", "kill", "term_", "node fail"),
    *("unable", "launch", "slots", "daemon", "fork", "cuda", "busy", "ecc", "cancelled", "sig", "ranks"),
)
# A traceback quotes code and paths, whose words say nothing about the machine.
_QUOTED_CODE = re.compile(r'(?m)^  File ".*\n(?:    .*\n)*')
_LONGEST_LINE = 200


def hints_in(text: str) -> dict[str, str]:
    """Each such line, without its figures, and what it suggests."""
    folded = text.lower()
    keywords = [keyword for keyword in _KEYWORDS if keyword in folded]
    hints = {}
    text = _QUOTED_CODE.sub("", text) if keywords else ""
    for line in dict.fromkeys(text.splitlines()):
        folded = line[: 5 * _LONGEST_LINE].lower()
        if any(keyword in folded for keyword in keywords):
            suggestion = next((name for name, signs in _PATTERNS.items() if signs.search(folded)), None)
            # A launcher says the same of the ranks that it ends because one has failed.
            if suggestion and not (suggestion == _ENDED and _follows_a_failed_rank(text, line)):
                hints[re.sub(r"\d+", "#", " ".join(line.split()))[:_LONGEST_LINE]] = suggestion
    return hints


def _follows_a_failed_rank(text: str, line: str) -> bool:
    return bool(RANK_FAULTED.search(text) or RANK_FAILED.search(text, 0, text.find(line)))
