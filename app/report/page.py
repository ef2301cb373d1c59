"""Gather the report's parts, and fill in the page."""

import base64
import time
from functools import cached_property
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2

from shoalmap.acquisitions.results import Verdict
from shoalmap.report import failures
from shoalmap.report.drawing import Picture, styled
from shoalmap.report.findings import SURE, Findings
from shoalmap.report.limits import limit_rows, limits_figure
from shoalmap.report.maps import NEAR, map_figure, pairs_figure, safe_ranges
from shoalmap.report.timing import Timing
from shoalmap.report.validation import validation_figure
from shoalmap.snapshot import Snapshot
from shoalmap.study import words
from shoalmap.study.ledger.outcome import Status
from shoalmap.study.units import counted, spell_seconds


class Page:
    def __init__(self, results: Snapshot) -> None:
        self._results, self._timing = results, Timing(results)
        self.found = Findings(results) if len(results.learner.history) else None

    @cached_property
    def figures(self) -> dict[str, Picture]:
        """Only those that this study has something to show in."""
        found, drawn = self.found, {}
        with styled():
            if found:
                drawn["map"] = map_figure(found)
                if len(found.scales) > 2:
                    drawn["pairs"] = pairs_figure(found)
                if found.study.limits and found.history.ran.any():
                    drawn["limits"] = limits_figure(found)
                if find_spec(own := f"shoalmap.report.goals.{found.goal.name}"):
                    drawn |= import_module(own).figures(found)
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
        spellings = (words.number, words.percent, counted, words.with_unit, words.spell_point, spell_seconds)
        environment.filters |= {one.__name__: one for one in (*spellings, failures.log_tail, failures.folder)}
        return environment.get_template(f"goals/{results.learner.goal.name}.html.j2").render(
            study=results.study,
            file=results.file.path.name,
            summary=results.summary(),
            passed_over=results.sync.passed_over,
            asked=len(results.asked),
            written=time.strftime("%Y-%m-%d %H:%M %Z"),
            version=version("shoalmap"),
            images={name: base64.b64encode(one.rendered("svg")).decode() for name, one in self.figures.items()},
            crashes=failures.causes(results.runs, Status.CRASHED),
            faults=failures.causes(results.runs, Status.ERROR) + failures.causes(results.runs, Status.LOST),
            timing=self._timing,
            found=self.found,
            result=results.learner.result([run.id for run in results.sync.told]),
            **self._learned(),
        )

    def _learned(self) -> dict[str, Any]:
        found = self.found
        if found is None:
            return {}
        chance, data = found.predicted["p_feasible"], found.history
        seeds = list(zip(data.pooled.points, data.count(data.ran), data.count(), strict=True))
        return {
            "verdict": self._verdict(found),
            "sure": SURE,
            "near": NEAR,
            "safe_share": float((chance > 0.5).mean()),
            "surely_safe": float((chance >= SURE).mean()),
            "surely_not": float((chance <= 1 - SURE).mean()),
            "safe_ranges": safe_ranges(found) if len(found.scales) != 2 else [],
            "replicated": sum(runs > 1 for _, _, runs in seeds),
            "mixed": [(point, ok, runs) for point, ok, runs in seeds if 0 < ok < runs],
            "crash_inputs": self._crash_inputs(found) if 0 < data.ran.mean() < 1 else None,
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

    def _crash_inputs(self, found: Findings) -> dict[str, Any]:
        # Imported here because scikit-learn's trees are slow to load, and a study with no crash needs none.
        from shoalmap.report.crash_rule import crash_rule

        return {
            "influence": list(found.influence["p_runs"].sort_values(ascending=False).items()),
            "rule": crash_rule(found),
            "sign": found.learner.warning_sign(),
        }
