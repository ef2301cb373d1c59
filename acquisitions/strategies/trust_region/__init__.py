"""Local searches in a trust region, alone or by turns with the global search."""

from dataclasses import replace

import numpy as np

from shoalmap.acquisitions.dataset import Dataset
from shoalmap.acquisitions.goals.goal import Goal
from shoalmap.acquisitions.models import Models, Searches
from shoalmap.acquisitions.strategies.candidates import distances
from shoalmap.acquisitions.strategies.ego import ANYWHERE, global_rows
from shoalmap.acquisitions.strategies.strategy import Request, Strategy
from shoalmap.acquisitions.strategies.trust_region.schedule import Schedule
from shoalmap.acquisitions.strategies.trust_region.steps import local_rows
from shoalmap.study.spec.problem import Limit
from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.local.evaluations import Evaluations


class LocalSearches(Strategy):
    alternates = False
    """Whether the global search shares the runs, and takes all of them if the outputs are noisy."""
    fruitless_searches = 1

    def __init__(self, goal: Goal) -> None:
        super().__init__(goal)
        problem = self.problem
        self._refines = not (problem.space.discrete.all() or (self.alternates and problem.replicates > 1))
        if self._refines and len(self.starts):
            self.initial = problem.initial or 1
        self._schedule: Schedule | None = None

    def propose(self, request: Request) -> Array:
        region = self._follow(request.data).region
        if not region:
            return request.pending[:0]
        return local_rows(self.problem, region, request.pending, request.count, request.random, self.alternates)

    def stop_reason(self, data: Dataset) -> str | None:
        schedule, enough = self._follow(data), self.fruitless_searches
        if schedule.fruitless < enough or schedule.noisy or not data.pooled.feasible.any():
            return None
        if schedule.region and schedule.region.view.centre == schedule.region.view.runs.best():
            return None
        others = "a fresh search" if enough == 1 else f"{enough} fresh searches"
        return f"The search converged, and {others} found nothing better."

    def _follow(self, data: Dataset) -> Schedule:
        runs, schedule = evaluations(data.pooled), self._schedule
        if not schedule or (schedule.seen and not runs.begins_with(schedule.seen)):
            schedule = self._schedule = Schedule(
                self.problem, self.settings.trust_region, self.initial, self.alternates
            )
        if self._refines:
            schedule.follow(runs)
        return schedule


class Alternating(LocalSearches):
    alternates = True
    fruitless_searches = 4

    def __init__(self, goal: Goal) -> None:
        super().__init__(goal)
        self._thinned_searches: Searches = {}
        # Networks refine a whole map. Near one design they add little, and take most of the time.
        self._thinned_settings = replace(self.settings, regressor=replace(self.settings.regressor, networks=0))

    def propose(self, request: Request) -> Array:
        schedule, waiting = self._follow(request.data), len(request.pending)
        is_global = schedule.global_turns(waiting + request.count)[waiting:]
        rows = super().propose(replace(request, count=int((~is_global).sum())))
        if len(rows) < request.count:
            rows = np.vstack([rows, self._global_rows(request.after(rows), schedule, any(is_global))])
        if len(rows) == request.count:
            # Each row takes the place of its turn, so that its gain is credited to the side that chose it.
            rows[np.argsort(is_global, kind="stable")] = rows.copy()
        return rows

    def _global_rows(self, request: Request, schedule: Schedule, by_turns: bool) -> Array:
        """Near the best design while it is being refined, and anywhere once a local search has converged."""
        settings = self.settings.ego
        converged = bool(schedule.ends) and not schedule.noisy
        reaches = settings.reaches if by_turns else [ANYWHERE] if converged else [*settings.reaches, ANYWHERE]
        if not self._refines or schedule.noisy:
            return global_rows(request, request.models, reaches)
        spacing = settings.coarse_spacing if converged and not schedule.rough else settings.fine_spacing
        models = Models(_thinned(request.data, spacing), self._thinned_settings, self._thinned_searches)
        # These models would not learn from a nearer run, so they would ask for it again and again.
        spacings = np.full(len(request.data.pooled), spacing)
        if by_turns:
            # Their small gains along the crash border would take the turns that the facets need to learn it.
            spacings[~request.data.pooled.ran] = settings.coarse_spacing
        return global_rows(request, models, reaches, spacings)


def evaluations(points: Dataset) -> Evaluations:
    """A yes-or-no limit has no slope to follow, so it becomes part of the crash border."""
    values, ran = [points.costs], points.ran
    for name, limit in points.problem.limits.items():
        output = points.columns([name])
        sides = [(side, level) for side, level in ((-1, limit.min), (1, limit.max)) if level is not None]
        if _is_yes_or_no(output[points.ran, 0], limit):
            ran = ran & limit.holds(output[:, 0])
        else:
            values += [side * (output - level) for side, level in sides]
    signs = points.columns(points.sign_names)
    return Evaluations(points.rows, ran, np.hstack(values), signs, points.eligible, points.feasible)


def _is_yes_or_no(values: Array, limit: Limit) -> bool:
    """Whether the runs that meet the limit all give one value: a flag, or a violation that is cut off at zero."""
    met = values[limit.holds(values)]
    return len(met) > 1 and not np.ptp(met) and (met[0] in (limit.min, limit.max) or len(np.unique(values)) <= 2)


def _thinned(data: Dataset, spacing: float) -> Dataset:
    """Without the tight clusters of runs that local searches leave, which make the global models slow and unstable."""
    kept, left = [], np.arange(len(data))
    while len(left):
        kept.append(left[0])
        apart = distances(data.problem.space, data.rows[left], data.rows[left[:1]])[:, 0] > spacing
        unlike = data.ran[left] != data.ran[left[0]]
        left = left[apart | unlike]
    return data.take(np.array(kept))
