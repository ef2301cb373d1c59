"""When to search globally and when locally. Like the trust region, it follows from the runs alone."""

import numpy as np

from shoalmap.acquisitions.settings import TrustRegionSettings
from shoalmap.acquisitions.strategies.trust_region.region import TrustRegion
from shoalmap.acquisitions.strategies.trust_region.turns import Turns
from shoalmap.study.spec.problem import Problem
from shoalmap.surrogates.arrays import Mask
from shoalmap.surrogates.local.evaluations import Evaluations


class Schedule:
    """Local searches, each from the best run that no earlier one accounts for, with a global search between them."""

    def __init__(self, problem: Problem, settings: TrustRegionSettings, initial: int, alternates: bool) -> None:
        self.problem, self.settings, self.alternates = problem, settings, alternates
        self.region: TrustRegion | None = None
        self.ends: list[int] = []
        """The run at which each finished search ended."""
        self.fruitless = 0
        """How many searches in a row have found nothing better."""
        self.noisy = False
        self.rough = False
        """Whether a search was ever broken off because the outputs are rough."""
        self._stalls = 0
        """How many searches were broken off since the global search last did clearly better."""
        self._stalled_at: int | None = None
        self._spent: list[int] = []
        self._pause = (3 if problem.space.discrete.any() else 2) * (problem.space.dimension + 2)
        self._resume_at = initial + self._pause * (alternates and problem.start is None)
        self._turns = Turns(settings, problem.space.dimension)
        self.seen: Evaluations | None = None

    def follow(self, runs: Evaluations) -> None:
        """Catch up with `runs`, which begin with those already seen."""
        for count in range(len(self.seen or ()) + 1, len(runs) + 1):
            if self.region:
                self._continue(self.region, runs.first(count))
            elif self._stalled_at is not None and runs.first(count).best() == count - 1:
                self._extend_pause(runs.first(count), self._stalled_at)
            elif count >= self._resume_at and not self.noisy:
                self._begin(runs.first(count))
        self.seen = runs

    def global_turns(self, count: int) -> Mask:
        """For each of the next `count` runs, whether the local search leaves it to the global models."""
        return self._turns.are_global(count) if self._takes_turns else np.zeros(count, bool)

    @property
    def _takes_turns(self) -> bool:
        """Whether a search is refining the best design, and has enough runs to know the slopes there."""
        if not (self.alternates and self.region):
            return False
        view = self.region.view
        leads = view.runs.feasible[view.centre] and view.centre == view.runs.best()
        return bool(leads and len(view.support) >= view.dimension)

    def _extend_pause(self, runs: Evaluations, stalled_at: int) -> None:
        """After a stall, the global search goes on for as long as it gains, as it has with the last of `runs`."""
        self._resume_at = len(runs) + self._pause
        if runs.cost[stalled_at] - runs.cost[-1] > self.settings.clear_gain * self._spread(runs, stalled_at):
            self._stalls = 0

    def _begin(self, runs: Evaluations) -> None:
        centre, stalled, self._stalled_at = runs.best(), self._stalled_at is not None, None
        if self.ends and centre is not None and not stalled and not self._is_gain(runs, centre):
            fresh = np.linalg.norm(runs.rows[:, None] - runs.rows[self.ends], axis=2).min(axis=1) > self.settings.basin
            fresh[self._spent] = False
            centre = runs.best(fresh)
        if centre is not None:
            self._open(runs, centre)

    def _open(self, runs: Evaluations, centre: int) -> None:
        self.region = TrustRegion(self.problem, self.settings, runs, centre)
        self._spent.append(centre)

    def _continue(self, region: TrustRegion, runs: Evaluations) -> None:
        if self._takes_turns:
            self._turns.take(max(runs.cost[region.view.centre] - runs.cost[-1], 0) if runs.feasible[-1] else 0.0)
        region.take(runs)
        if region.own[-1:] != [len(runs) - 1]:
            return
        self.noisy = self.alternates and _is_noisy(region)
        if self.alternates and not self.noisy and self._has_stalled(region, runs):
            # It has not converged, so it is not listed in `ends`, and the next search begins at the best run again.
            self.rough, self._stalls, self._stalled_at = True, self._stalls + 1, region.view.centre
            self.region, self._resume_at = None, len(runs) + self._pause
            return
        if not (self.noisy or self._is_over(region, runs)):
            return
        end = region.view.centre
        gained = self._is_gain(runs, end)
        moved = (np.linalg.norm(runs.rows[self.ends] - runs.rows[end], axis=1) > self.settings.smallest_radius).all()
        self.fruitless = 0 if gained else self.fruitless + 1
        self.ends.append(end)
        self._spent += region.own
        self.region, self._resume_at = None, len(runs) + self._pause
        if gained and moved and region.at_border and not self.noisy:
            # A wrong facet can stop a search early. A new search learns the border afresh, and gets past it.
            self._open(runs, end)

    def _is_gain(self, runs: Evaluations, run: int) -> bool:
        """Whether a run is clearly better than the end of every finished search."""
        margin = self._least_gain(runs, run)
        return all(
            runs.beats(run, end) and (not runs.feasible[end] or runs.cost[run] < runs.cost[end] - margin)
            for end in self.ends
        )

    def _has_stalled(self, region: TrustRegion, runs: Evaluations) -> bool:
        """Whether the leading search gains little on rough outputs. Each later one gets longer, to reach a kink."""
        centre, earlier = region.view.centre, region.centres[-region.view.dimension - 3 :][0]
        if not (region.rough and runs.feasible[earlier] and centre == runs.best()):
            return False
        needed = self.settings.slow_gain * self.settings.patience_factor**-self._stalls * self._spread(runs, centre)
        return bool(self._stalls < self.settings.most_stalls and runs.cost[earlier] - runs.cost[centre] <= needed)

    def _is_over(self, region: TrustRegion, runs: Evaluations) -> bool:
        centre, patience = region.view.centre, (8 if region.at_border else 3) * (region.view.dimension + 2)
        leading = runs.best()
        assert leading is not None
        behind = [end for end in self.ends if runs.beats(end, centre) and end != centre]
        if region.has_converged or (
            behind and np.linalg.norm(runs.rows[behind] - runs.rows[centre], axis=1).min() < self.settings.basin / 3
        ):
            return True
        if len(region.centres) <= patience:
            return False
        earlier = region.centres[-patience - 1]
        if not runs.feasible[earlier]:
            return bool(runs.shortfall(runs.values[centre]) > 0.99 * runs.shortfall(runs.values[earlier]))
        # Runs that a mapping study left here gain nothing either, but they do not close in on the centre.
        if centre == leading and np.median(region.view.lengths[region.own[-patience:]]) > self.settings.basin / 30:
            return False
        # A search that trails the best design must be catching up.
        needed = self._least_gain(runs, centre) + 0.3 * (runs.cost[centre] - runs.cost[leading])
        return bool(runs.cost[earlier] - runs.cost[centre] <= needed)

    def _least_gain(self, runs: Evaluations, centre: int) -> float:
        return self.settings.worthwhile * self._spread(runs, centre)

    def _spread(self, runs: Evaluations, centre: int) -> float:
        """How much the cost differs between a run and the better ones among those some way off."""
        away = runs.ran & (np.linalg.norm(runs.rows - runs.rows[centre], axis=1) > self.settings.basin / 3)
        return float(np.quantile(np.abs(runs.cost[away] - runs.cost[centre]), 0.25)) if away.any() else 0.0


def _is_noisy(region: TrustRegion) -> bool:
    """Whether the cost changes far more steeply toward the nearest runs than toward distant ones."""
    view = region.view
    others = view.near[view.runs.ran[view.near]][1:]
    slopes = np.abs(view.runs.cost[others] - view.runs.cost[view.centre]) / (view.lengths[others] + 1e-300)
    distant = slopes[view.lengths[others] > 0.02]
    return len(distant) > 0 and len(slopes) - len(distant) >= 5 and bool(np.median(slopes[:5]) > 3 * distant.max())
