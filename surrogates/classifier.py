"""The crash classifier: a sign-observed Gaussian process, averaged over hypotheses by their evidence."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from shoalmap.surrogates.arrays import Array, Indices, chunks, distinct, spread, totals
from shoalmap.surrogates.families import Family, sparse
from shoalmap.surrogates.kernels import MATERN, SQUARED_EXPONENTIAL
from shoalmap.surrogates.label_model import LabelForm, LabelModel, MarginModel, Outcomes
from shoalmap.surrogates.monte_carlo import SampledLatent
from shoalmap.surrogates.search import Peak, contenders, weigh
from shoalmap.surrogates.warning_signs import best_alone, fit_alone, readings, shortlist, usable_columns

SEARCH_POINTS = 300
"""Hyperparameters are searched on at most this many points."""
MODEL_POINTS = 1200
"""The posterior uses at most this many, chosen for what they add."""
CHANCE_LOG_ODDS = {"none": 0.0, "border": -2.0, "anywhere": -4.0}
SIGN_LOG_ODDS = -3.0
FINEST_SCALE = 0.075
SELECTION_SHARE = 0.7
"""A label is one bit, so labels overfit a rich kernel less than values do."""


@dataclass(frozen=True)
class FoundSign:
    """A column of the outputs that foretells crashes, and the level at which they begin."""

    column: int
    crashes_below: bool
    level: float


@dataclass(frozen=True)
class _Hypothesis:
    peak: Peak[LabelModel]
    rival: Peak[MarginModel] | None = None
    """The best account of the sign's values that ignores the labels."""

    @property
    def score(self) -> float:
        """The log posterior odds, from the labels alone or from the labels given the sign's values."""
        model, score = self.peak.fit, self.peak.height + self.peak.fit.form.log_odds
        # Wiggles finer than any design resolves can mimic chance. The log-normal prior alone is too kind to them.
        score -= float(((FINEST_SCALE / model.kernel.length_scales) ** 4).sum())
        if not (self.rival and model.margin):
            return score - SELECTION_SHARE * model.form.family.selection_cost(model.posterior)
        # If the joint search fitted the values better than the rival's did, the labels deserve no credit for that.
        own = Peak(model.margin, self.peak.position[-len(self.rival.position) :])
        return score - max(self.rival.height, own.height)

    def refit(self, outcomes: Outcomes, steps: int) -> Self:
        rival = self.rival
        if rival:
            rival = fit_alone(rival.fit.family, rival.fit.sign, outcomes, rival.position, steps)
        return type(self)(self.peak.fit.form.fit(outcomes, self.peak, steps), rival)


class GPClassifier(ClassifierMixin, BaseEstimator):
    """Learns the probability that a run succeeds, over the unit cube. Repeated rows are replicates.

    Args:
        kernels: The kernel families to average over.
        noisy: Also consider that outcomes depend on the seed. Contradictory labels always make it do so.
        trust_sign: Expect the outputs given to `fit` to foretell crashes, rather than ask them to prove it.
        draws: If not 0, `predict_proba` uses the Monte Carlo estimator with this many draws, on labels alone.
        random_state: The seed of those draws.
        structures: Also try turned axes, and a sparse formula.
    """

    def __init__(
        self,
        kernels: Sequence[str] = (SQUARED_EXPONENTIAL, MATERN),
        noisy: bool = True,
        trust_sign: bool = False,
        draws: int = 0,
        random_state: int = 0,
        structures: bool = True,
    ) -> None:
        self.kernels = kernels
        self.noisy = noisy
        self.trust_sign = trust_sign
        self.draws = draws
        self.random_state = random_state
        self.structures = structures

    def fit(self, X: Any, y: Any, outputs: Any = None) -> Self:
        """Search afresh. `y` is true where the run succeeded; one class alone is fine.

        `outputs` holds possible warning signs: one value or one column for each, NaN where a run did not give it.
        """
        outcomes = self._pool(X, y, outputs)
        chosen = spread(len(outcomes), SEARCH_POINTS)
        found = self._search(outcomes.take(chosen), outcomes)
        # A rare crash or a small island that the sample missed must still have its say.
        if len(outcomes) > SEARCH_POINTS and len(odd := _surprises(found, outcomes)):
            found = self._search(outcomes.take(np.union1d(chosen, odd)), outcomes)
        self._settle(found, outcomes)
        return self

    def updated(self, X: Any, y: Any, outputs: Any = None) -> Self:
        """A new estimator for somewhat more data, which starts from this one's search. Far quicker than `fit`."""
        new = copy(self)
        outcomes = new._pool(X, y, outputs)
        hypotheses = [known for known in self._hypotheses if _can_explain(known.peak.fit.form, outcomes)]
        latest = outcomes.take(np.arange(len(self.points_), len(outcomes)))
        if not hypotheses or (len(outcomes) > SEARCH_POINTS and len(_surprises(hypotheses, latest))):
            return new.fit(X, y, outputs)
        if len(outcomes) <= SEARCH_POINTS:
            hypotheses = [known.refit(outcomes, 3 if known is hypotheses[0] else 0) for known in hypotheses]
        new._settle(hypotheses, outcomes)
        return new

    def predict_proba(self, X: Any) -> Array:
        """Two columns: the probability that one run crashes, and that it succeeds."""
        pieces = [
            self._sampled.p_runs(rows) if self._sampled else self.success(rows, 0.5)[0]
            for rows in chunks(np.asarray(X, float))
        ]
        runs = np.concatenate(pieces)
        return np.column_stack([1 - runs, runs])

    def predict(self, X: Any) -> Any:
        return self.predict_proba(X)[:, 1] >= 0.5

    def success(self, X: Any, min_success: float) -> tuple[Array, Array]:
        """The probability that one run succeeds, and the probability that at least this share of all seeds would."""
        pieces = [
            np.tensordot(self.weights_, [model.success(rows, min_success) for model in self.models_], axes=1)
            for rows in chunks(np.asarray(X, float))
        ]
        runs, reliable = np.minimum(np.concatenate(pieces, axis=1), 1.0)
        return runs, reliable

    def held_out(self) -> Array:
        """For each training row, the probability of success when its point is left out."""
        runs = np.empty(len(self.points_))
        unused = np.setdiff1d(np.arange(len(runs)), self._used)
        runs[unused] = self.success(self.points_[unused], 0.5)[0]
        runs[self._used] = self.weights_ @ [model.held_out() for model in self.models_]
        return runs[self._places]

    def warning_sign(self) -> FoundSign | None:
        """The sign that the weightiest hypothesis uses."""
        sign = self.models_[0].form.sign
        return FoundSign(sign.column, sign.unit > 0, self.models_[0].crash_level()) if sign else None

    def _pool(self, X: Any, y: Any, outputs: Any) -> Outcomes:
        rows, ran = np.asarray(X, float), np.asarray(y, bool)
        if rows.ndim != 2 or ran.shape != (len(rows),) or not len(rows) or not np.isfinite(rows).all():
            raise ValueError("X must be a finite matrix with at least one row, and y one label for each row.")
        self.n_features_in_, self.classes_ = rows.shape[1], np.array([False, True])
        self.points_, self._places = distinct(rows)
        self._ran = ran
        given = np.empty((len(rows), 0)) if outputs is None or self.draws else np.asarray(outputs, float)
        given = given[:, None] if given.ndim == 1 else given
        seen = np.isfinite(given) & ran[:, None]
        sums, counts = np.zeros((2, len(self.points_), given.shape[1]))
        np.add.at(sums, self._places, np.where(seen, given, 0.0))
        np.add.at(counts, self._places, seen)
        means = sums / np.where(counts > 0, counts, np.nan)
        return Outcomes(self.points_, totals(self._places, ran), totals(self._places, ~ran), means)

    def _search(self, sample: Outcomes, outcomes: Outcomes) -> list[_Hypothesis]:
        found: list[_Hypothesis] = []
        for chance in self._chances(outcomes):
            form = LabelForm(Family(self.kernels[0]), chance, log_odds=CHANCE_LOG_ODDS[chance])
            found.append(_pursue(_Hypothesis(form.fit(sample, None, 6)), found))
        best = max(found, key=lambda hypothesis: hypothesis.score).peak
        found += [_as(Family(shape), best, best, 6) for shape in self.kernels[1:]]
        # Its prior is narrower than the smooth form's, which the height of a peak does not reward.
        # Chance blurs small islands away, so there it gets no such allowance.
        allowance = 1.0 if best.fit.form.chance == "none" else -1.0
        islands = replace(best.fit.form, islands=True, log_odds=best.fit.form.log_odds + allowance)
        found.append(_pursue(_Hypothesis(islands.fit(sample, None, 4)), found))
        if self.structures and outcomes.crashes.any() and outcomes.successes.any():
            top = max(found, key=lambda hypothesis: hypothesis.score).peak
            found += [_as(family, top, top, 15) for family in top.fit.form.family.turned(sample.rows)]
            # It is the rarer outcome that holds what labels say.
            rarer = min(sample.rows[sample.successes > 0], sample.rows[sample.crashes > 0], key=len)
            found += [_as(family, best, None, 25) for family in sparse(rarer)]
        for form, rival in self._sign_forms(sample, outcomes, best.fit.form):
            found.append(_pursue(_Hypothesis(form.fit(sample, rival, 5), rival), found))
        return found

    def _chances(self, outcomes: Outcomes) -> list[str]:
        """The kinds of chance that could explain the outcomes."""
        kinds = [] if outcomes.contradictory else ["none"]
        if outcomes.contradictory or (self.noisy and outcomes.crashes.any() and outcomes.successes.any()):
            kinds += ["border"] if self.draws else ["border", "anywhere"]
        return kinds

    def _sign_forms(
        self, sample: Outcomes, outcomes: Outcomes, plain: LabelForm
    ) -> Iterator[tuple[LabelForm, Peak[MarginModel]]]:
        """Each promising output as an exact and as a loose sign, with the best fit of that output alone."""
        columns = usable_columns(sample)
        for column, below in shortlist(sample, columns, Family(self.kernels[0])):
            rival = best_alone(readings(outcomes, column, below), sample, self.kernels, self.structures)
            odds = 0.0 if self.trust_sign else SIGN_LOG_ODDS - np.log(len(columns))
            form = replace(plain, family=rival.fit.family, sign=rival.fit.sign)
            for chance in self._chances(outcomes):
                if chance in ("none", plain.chance) or (chance == "border" and rival.fit.nugget > 1e-3):
                    yield replace(form, exact=True, chance=chance, log_odds=odds + _log_odds(chance, rival)), rival
            yield replace(form, log_odds=odds + _log_odds(plain.chance, rival)), rival

    def _scores(self, hypotheses: list[_Hypothesis]) -> list[float]:
        """The log odds, but a sign that was not named may lead only as far as its held-out labels bear out."""
        scores = [hypothesis.score for hypothesis in hypotheses]
        plain = [at for at, hypothesis in enumerate(hypotheses) if not hypothesis.rival]
        if self.trust_sign or not plain:
            return scores
        best = max(plain, key=scores.__getitem__)
        for at, hypothesis in enumerate(hypotheses):
            if hypothesis.rival and scores[at] > scores[best]:
                gain = hypothesis.peak.fit.held_out_log_score - hypotheses[best].peak.fit.held_out_log_score
                scores[at] = min(scores[at], scores[best] + 2 * gain)
        return scores

    def _settle(self, hypotheses: list[_Hypothesis], outcomes: Outcomes) -> None:
        scores = self._scores(hypotheses)
        self._hypotheses = [hypotheses[at] for at in contenders(scores, 4)]
        plain = max((score for score, one in zip(scores, hypotheses, strict=True) if not one.rival), default=-np.inf)
        # A sign that has not yet won has no say, so that useless outputs change nothing.
        scores = [
            score if score >= plain or not one.rival else -np.inf for score, one in zip(scores, hypotheses, strict=True)
        ]
        kept, self.weights_ = weigh(scores, 3 if len(outcomes) <= SEARCH_POINTS else 1)
        self.models_ = [hypotheses[at].peak.fit for at in kept]
        self._used = np.arange(len(outcomes))
        if len(outcomes) > SEARCH_POINTS:
            peak = hypotheses[kept[0]].peak
            self._used = _most_telling(peak.fit, outcomes)
            self.models_ = [peak.fit.form.fit(outcomes.take(self._used), peak, 0).fit]
        self._sampled = None
        if self.draws:
            best, rows = self.models_[0], self.points_[self._places]
            self._sampled = SampledLatent(best.kernel, best.noise, rows, self._ran, self.draws, self.random_state)


def _log_odds(chance: str, rival: Peak[MarginModel]) -> float:
    """Where the sign itself is noisy, it is no surprise that crashes are too."""
    return 0.0 if chance == "border" and rival.fit.nugget > 1e-2 else CHANCE_LOG_ODDS[chance]


def _as(family: Family, peak: Peak[LabelModel], start: Peak[LabelModel] | None, steps: int) -> _Hypothesis:
    """A peak's kind of chance and its outcomes, fitted with another kernel."""
    return _Hypothesis(replace(peak.fit.form, family=family).fit(peak.fit.outcomes, start, steps))


def _pursue(hypothesis: _Hypothesis, others: Sequence[_Hypothesis]) -> _Hypothesis:
    """Finish a search that has begun, unless it is already far behind."""
    behind = any(other.score > hypothesis.score + 5 for other in others)
    return hypothesis if behind else hypothesis.refit(hypothesis.peak.fit.outcomes, 15)


def _can_explain(form: LabelForm, outcomes: Outcomes) -> bool:
    if form.chance == "none" and outcomes.contradictory:
        return False
    return form.sign is None or not np.isinf(form.sign.margins(outcomes)).any()


def _surprises(hypotheses: Sequence[_Hypothesis], outcomes: Outcomes) -> Indices:
    """Some points whose outcome the best hypothesis all but rules out."""
    model = max(hypotheses, key=lambda hypothesis: hypothesis.score).peak.fit
    runs = np.concatenate([model.success(rows, 0.5)[0] for rows in chunks(outcomes.rows)])
    odd = np.flatnonzero(((runs < 1e-5) & (outcomes.successes > 0)) | ((runs > 1 - 1e-5) & (outcomes.crashes > 0)))
    return odd[spread(len(odd), SEARCH_POINTS // 10)]


def _most_telling(model: LabelModel, outcomes: Outcomes) -> Indices:
    """The points to keep: those that `model` was fitted to, and those whose labels it is least sure of."""
    # A sign gives each surviving point a second site.
    most = MODEL_POINTS * 2 // 3 if model.margin else MODEL_POINTS
    if len(outcomes) <= most:
        return np.arange(len(outcomes))
    z = np.concatenate([at.mean / at.sd for rows in chunks(outcomes.rows) for at in [model.at(rows)]])
    # Choosing by surprise would exaggerate chance, so it is done only where there is none.
    sureness = np.where(outcomes.successes > 0, z, -z) if model.form.chance == "none" else np.abs(z)
    sureness[spread(len(outcomes), SEARCH_POINTS)] = -np.inf
    return np.sort(np.argsort(sureness, kind="stable")[:most])
