"""Gather the report's parts, and fill in the page."""

import base64
import time
from functools import cached_property, partial
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2

from shoalmap.acquisitions.map_validation import CONFIDENCE
from shoalmap.acquisitions.results import Verdict
from shoalmap.activity import Activity
from shoalmap.report import failures
from shoalmap.report.drawing import Picture, styled
from shoalmap.report.findings import Findings
from shoalmap.report.limits import limit_rows, limits_figure
from shoalmap.report.maps import NEAR, map_figure, pairs_figure, strips
from shoalmap.report.slices import Slice
from shoalmap.report.spelling import about, alike, chance, span
from shoalmap.report.timing import Timing
from shoalmap.report.validation import validation_figure
from shoalmap.snapshot import Snapshot
from shoalmap.study import words
from shoalmap.study.ledger.outcome import Status
from shoalmap.study.units import counted, spell_seconds


class Page:
    def __init__(self, results: Snapshot, wanted: Slice) -> None:
        self._results, self._timing = results, Timing(results)
        self.found = Findings(results, wanted) if len(results.learner.history) else None

    @cached_property
    def figures(self) -> dict[str, Picture]:
        """Only those that this study has something to show in."""
        found, drawn = self.found, {}
        with styled():
            if found:
                drawn["map"] = map_figure(found)
                if len(found.scales) > 2 and not found.study.uncertain:
                    drawn["pairs"] = pairs_figure(found)
                if found.study.limits and found.history.ran.any():
                    drawn["limits"] = limits_figure(found)
                drawn |= self._of_goal("figures")
                if found.goal.validation:
                    drawn["validation"] = validation_figure(found.goal.validation)
            if self._timing:
                drawn["time"] = self._timing.figure()
        return drawn

    def html(self) -> str:
        results = self._results
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            lstrip_blocks=True,
        )
        spellings = (words.number, words.percent, counted, words.with_unit, words.spell_point, words.spell_limit)
        environment.filters |= {
            one.__name__: one for one in (*spellings, spell_seconds, about, alike, chance, span, failures.log_tail)
        }
        environment.filters["folder"] = partial(failures.folder, results=results.file.results)
        return environment.get_template(f"goals/{results.learner.goal.name}.html.j2").render(
            study=results.study,
            file=results.file.path.name,
            summary=results.summary(),
            passed_over=results.sync.passed_over,
            asked=len(results.asked),
            written=time.strftime("%Y-%m-%d %H:%M %Z"),
            version=version("shoalmap"),
            figures=self.figures,
            svg=lambda name: base64.b64encode(self.figures[name].rendered("svg")).decode(),
            changed=Activity.of(results).warning,
            crashes=failures.causes(results.runs, Status.CRASHED),
            faults=failures.causes(results.runs, Status.ERROR) + failures.causes(results.runs, Status.LOST),
            timing=self._timing,
            found=self.found,
            result=results.learner.result([run.id for run in results.sync.told]),
            **self._learned(),
            **self._of_goal("tables"),
        )

    def _of_goal(self, function: str) -> dict[str, Any]:
        """What this function of the goal's own module returns, if there is one."""
        own = f"shoalmap.report.goals.{self._results.learner.goal.name}"
        make = getattr(import_module(own), function, None) if find_spec(own) else None
        return make(self.found) if make and self.found else {}

    def _learned(self) -> dict[str, Any]:
        found = self.found
        if found is None:
            return {}
        data = found.history
        seeds = list(zip(data.pooled.points, data.count(data.ran), data.count(), strict=True))
        return {
            "verdict": self._verdict(found),
            "validated_confidence": CONFIDENCE,
            "near": NEAR,
            "feasible_share": float(found.predicted["feasible"].mean()),
            "strips": strips(found) if found.cuts[0].through else [],
            "replicated": sum(runs > 1 for _, _, runs in seeds),
            "mixed": [(point, ok, runs) for point, ok, runs in seeds if 0 < ok < runs],
            "crash_rules": self._crash_rules(found) if 0 < data.ran.mean() < 1 else None,
            "limits": limit_rows(found) if "limits" in self.figures else [],
            "validation": found.goal.validation,
        }

    def _verdict(self, found: Findings) -> Verdict:
        """Fresh runs overrule the models."""
        verdict, tested = found.learner.verdict(), self._results.assessment.validation
        if verdict.tone == "good" and tested and tested.values.get("too_sure"):
            reason = "The latest validation measured worse than was stated. Add runs, and validate again."
            return Verdict("fair", "Fresh runs showed the models too sure.", reason)
        return verdict

    def _crash_rules(self, found: Findings) -> dict[str, Any]:
        # Imported here because scikit-learn's trees are slow to load, and a study with no crash needs none.
        from shoalmap.report.crash_rule import FEWEST_CRASHES, crash_rule

        if (~found.history.ran).sum() < FEWEST_CRASHES:
            return {}
        sign = found.learner.warning_sign()
        return {"rule": crash_rule(found), "sign": sign if sign and sign.caught >= FEWEST_CRASHES else None}
