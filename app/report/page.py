"""Gather the report's parts, and fill in the page."""

import base64
import time
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from shoalmap.report import failures, words
from shoalmap.report.descent import descent_figure
from shoalmap.report.drawing import Picture, styled
from shoalmap.report.findings import SURE, Findings
from shoalmap.report.limits import limit_rows, limits_figure
from shoalmap.report.maps import NEAR, leeways, map_figure, pairs_figure
from shoalmap.report.timing import Timing
from shoalmap.report.validation import Validation
from shoalmap.report.verdict import judge
from shoalmap.study.ledger.outcome import Status
from shoalmap.study.units import counted, spell_seconds

if TYPE_CHECKING:
    from shoalmap.results import Results


class Page:
    def __init__(self, results: "Results") -> None:
        self._results, self._timing = results, Timing(results)
        self.found = Findings(results) if len(results.learner.history) else None

    @cached_property
    def _validation(self) -> Validation | None:
        return Validation(self.found) if self.found else None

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
                if found.study.objective and found.history.ran.any():
                    drawn["progress"] = descent_figure(found)
            if self._validation:
                drawn["validation"] = self._validation.figure()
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
        return environment.get_template("page.html.j2").render(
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
            **self._learned(),
        )

    def _learned(self) -> dict[str, Any]:
        found = self.found
        if found is None or self._validation is None:
            return {}
        chance, ran = found.predicted["p_feasible"], found.history.ran
        replicated = found.sites[found.sites["runs"] > 1]
        mixed = replicated[(replicated["ran"] > 0) & (replicated["ran"] < replicated["runs"])]
        return {
            "verdict": judge(found, self._validation),
            "error": None if found.study.objective else found.learner.estimated_error(),
            "sure": SURE,
            "near": NEAR,
            "safe_share": float((chance > 0.5).mean()),
            "surely_safe": float((chance >= SURE).mean()),
            "surely_not": float((chance <= 1 - SURE).mean()),
            "leeways": leeways(found) if len(found.scales) != 2 else [],
            "replicated": len(replicated),
            "mixed": [(found.runs[first], int(ok), int(runs)) for first, runs, ok, _ in mixed.to_numpy()],
            "blame": self._blame(found) if ran.any() and not ran.all() else None,
            "limits": limit_rows(found) if "limits" in self.figures else [],
            "validation": self._validation,
        }

    def _blame(self, found: Findings) -> dict[str, Any]:
        # Imported here because scikit-learn's trees are slow to load, and a study with no crash needs none.
        from shoalmap.report.crash_rule import crash_rule

        return {
            "influence": list(found.influence["p_runs"].sort_values(ascending=False).items()),
            "rule": crash_rule(found),
            "sign": found.learner.warning_sign(),
        }
