"""The crash classifier: a Gaussian process seen only through labels, averaged over hypotheses by their evidence."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import validate_data

from shoalmap.surrogates.arrays import Array, Indices, chunks, distinct, means, spread, totals
from shoalmap.surrogates.averaging import KernelSearch, Surrogate, contenders, weigh
from shoalmap.surrogates.classifier.hyperparameter_draws import HyperparameterDraws
from shoalmap.surrogates.classifier.label_model import LabelForm, LabelModel, MarginModel, Outcomes
from shoalmap.surrogates.classifier.monte_carlo import SampledLatent
from shoalmap.surrogates.classifier.warning_signs import best_alone, readings, shortlist, usable_columns
from shoalmap.surrogates.kernels import Kernel
from shoalmap.surrogates.kernels.families import Family
from shoalmap.surrogates.search import MapFit, occam_cost
from shoalmap.surrogates.settings import ClassifierSettings


@dataclass(frozen=True)
class FoundSign:
    """A column of the outputs that foretells crashes, and the level at which they begin."""

    column: int
    crashes_below: bool
    level: float


@dataclass(frozen=True)
class _Hypothesis:
    settings: ClassifierSettings
    fit: MapFit[LabelModel]
    rival: MapFit[MarginModel] | None = None
    """The best fit of the sign's values that ignores the labels."""

    @property
    def mode_score(self) -> float:
        """The log odds at the mode, from the labels alone or from the labels given the sign's values."""
        model, score = self.fit.model, self.fit.log_posterior + self.fit.model.form.log_odds
        score -= model.wiggle_cost(self.settings.finest_scale)
        if not (self.rival and model.margin):
            return score + self.settings.structure_log_odds * (model.form.family.kind is not Kernel)
        # If the joint search fitted the values better than the rival's did, the labels deserve no credit for that.
        own = replace(self.rival, model=model.margin, position=self.fit.position[-len(self.rival.position) :])
        return score - max(self.rival.log_posterior, own.log_posterior)

    @property
    def score(self) -> float:
        """The log odds with the hyperparameters integrated out."""
        return self.mode_score - self.fit.occam_cost

    def refit(self, outcomes: Outcomes, steps: int) -> Self:
        return replace(
            self, fit=self.fit.refit(outcomes, steps), rival=self.rival and self.rival.refit(outcomes, steps)
        )

    def finished(self, others: Iterable[_Hypothesis]) -> Self:
        """Finish a search that has begun, unless it is already far behind."""
        if any(other.mode_score > self.mode_score + 5 for other in others):
            return self
        return replace(self, fit=self.fit.model.form.fit(self.fit.model.data, self.fit, 15))


class GPClassifier(ClassifierMixin, Surrogate[LabelModel]):
    """Learns the probability that a run succeeds, over the unit cube. Repeated rows are replicates.

    Args:
        kernels: The shapes to average over, in place of those in `settings`.
        trust_sign: Expect the outputs given to `fit` to foretell crashes, rather than ask them to prove it.
        draws: If not 0, `predict_proba` uses the Monte Carlo estimator with this many draws, on labels alone.
        random_state: The seed of those draws.
        structures: Also try rotated axes, and a sparse formula.
    """

    def __init__(
        self,
        kernels: Sequence[str] | None = None,
        trust_sign: bool = False,
        draws: int = 0,
        random_state: int = 0,
        structures: bool = True,
        settings: ClassifierSettings | None = None,
    ) -> None:
        self.kernels, self.structures, self.settings = kernels, structures, settings
        self.trust_sign, self.draws, self.random_state = trust_sign, draws, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any, outputs: Any = None) -> Self:
        """Of two labels in `y`, the greater is success. A number alone is success if it is positive.

        `outputs` holds possible warning signs: one value or one column for each, NaN where a run did not give it.
        """
        self.settings_ = self._with_arguments(self.settings or ClassifierSettings())
        outcomes = self._pool(X, y, outputs)
        chosen = spread(len(outcomes), self.settings_.search_points)
        found = self._search(outcomes.take(chosen), outcomes)
        # A rare crash or a small island that the sample missed must still have its say.
        if len(outcomes) > self.settings_.search_points and len(odd := _surprises(found, outcomes)):
            found = self._search(outcomes.take(np.union1d(chosen, odd)), outcomes)
        self._settle(found, outcomes)
        return self

    def updated(self, X: Any, y: Any, outputs: Any = None) -> Self:
        new = copy(self)
        outcomes = new._pool(X, y, outputs)
        hypotheses = [known for known in self._hypotheses if _can_explain(known.fit.model.form, outcomes)]
        latest = outcomes.take(np.arange(len(self.points_), len(outcomes)))
        if not hypotheses or (len(outcomes) > self.settings_.search_points and len(_surprises(hypotheses, latest))):
            return new.fit(X, y, outputs)
        if len(outcomes) <= self.settings_.search_points:
            hypotheses = [known.refit(outcomes, 3 if known is hypotheses[0] else 0) for known in hypotheses]
        new._settle(hypotheses, outcomes)
        return new

    def predict_proba(self, X: Any) -> Array:
        """Two columns: the probability that one run crashes, and that it succeeds."""
        rows, sampled = self._rows(X), self._sampled
        if sampled:
            runs = np.concatenate(list(map(sampled.p_runs, chunks(rows))))
        else:
            runs = self.integrated().success(rows, 0.5)[0]
        return np.column_stack([1 - runs, runs])

    def predict(self, X: Any) -> Any:
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def success(self, X: Any, min_success: float) -> Array:
        """Two rows: the probability that one run succeeds, and that at least this share of all seeds would."""
        return self._average(np.asarray(X, float), lambda model, rows: model.success(rows, min_success))

    def integrated(self) -> Self:
        """A slower copy that also averages over hyperparameters, where that pays. Otherwise this classifier."""
        if not self._hyperparameters:
            return self
        new = copy(self)
        new.models_, new.weights_ = self._hyperparameters.mixture
        return new

    def held_out(self) -> Array:
        """For each training row, the probability of success when its point is left out."""
        runs = np.empty(len(self.points_))
        unused = np.setdiff1d(np.arange(len(runs)), self._used)
        runs[unused] = self.success(self.points_[unused], 0.5)[0]
        runs[self._used] = self.weights_ @ [model.held_out() for model in self.models_]
        return runs[self._places]

    @property
    def chance_weight(self) -> float:
        """The weight of the hypotheses in which some crashes are left to chance."""
        return self.weight_of("border") + self.weight_of("anywhere")

    def weight_of(self, chance: str) -> float:
        """The weight of the hypotheses with this `LabelForm.chance`."""
        return float(self.weights_ @ [model.form.chance == chance for model in self.models_])

    @property
    def flake(self) -> float:
        """The rate of crashes that strike anywhere."""
        return float(self.weights_ @ [model.flake for model in self.models_])

    def warning_sign(self) -> FoundSign | None:
        """The sign that the weightiest hypothesis uses."""
        sign = self.leading.form.sign
        return FoundSign(sign.column, sign.unit > 0, self.leading.crash_level()) if sign else None

    def _pool(self, X: Any, y: Any, outputs: Any) -> Outcomes:
        rows, labels = validate_data(self, X, y, dtype=float)
        self.classes_ = _classes(labels)
        self.points_, self._places = distinct(rows)
        self._ran = ran = labels == self.classes_[1]
        given = np.empty((len(rows), 0)) if outputs is None or self.draws else np.asarray(outputs, float)
        pooled = means(self._places, np.where(ran[:, None], np.column_stack([given]), np.nan))
        return Outcomes(self.points_, totals(self._places, ran), totals(self._places, ~ran), pooled)

    def _search(self, sample: Outcomes, outcomes: Outcomes) -> list[_Hypothesis]:
        settings = self.settings_
        search = KernelSearch(settings, lambda fit: _Hypothesis(settings, fit).mode_score, [])

        def add(form: LabelForm, steps: int) -> None:
            begun = _Hypothesis(settings, form.fit(sample, None, steps))
            search.fits.append(begun.finished(_Hypothesis(settings, fit) for fit in search.fits).fit)

        first = Family(settings.kernels[0])
        forms = [LabelForm(first, chance, log_odds=self._log_odds(chance)) for chance in self._chances(outcomes)]
        for form in forms:
            add(form, 6)
        best, plain = search.best, search.best.model.form
        search.try_shapes(best, 6)
        add(replace(plain, border="islands"), 4)
        if outcomes.crashes.any() and outcomes.successes.any():
            search.try_rotated(sample.rows, 15)
            for form in forms:
                add(replace(form, family=Family(settings.kernels[-1]), border="curved"), 6)
            add(replace(forms[0], border="flat"), 10)
            # It is the rarer outcome that holds what labels say.
            rarer = min(sample.rows[sample.successes > 0], sample.rows[sample.crashes > 0], key=len)
            search.try_sparse(best, rarer, 25)
        found = [_Hypothesis(settings, fit) for fit in search.shortlist()]
        for form, rival in self._sign_forms(sample, outcomes, plain):
            fit = _Hypothesis(settings, form.fit(sample, rival, 5), rival).finished(found).fit
            # The sign's own hyperparameters are paid for by its values.
            cost = occam_cost(fit.model, fit.prior.basis[:, : -len(rival.position)])
            found.append(_Hypothesis(settings, replace(fit, known_cost=cost), rival))
        return found

    def _log_odds(self, chance: str, sign_nugget: float = 0.0) -> float:
        """Where the sign itself is noisy, it is no surprise that crashes are too."""
        border = 0.0 if sign_nugget > 1e-2 else self.settings_.border_log_odds
        return {"none": 0.0, "border": border, "anywhere": self.settings_.anywhere_log_odds}[chance]

    def _chances(self, outcomes: Outcomes) -> list[str]:
        """The kinds of chance that could explain the outcomes."""
        kinds = [] if outcomes.contradictory else ["none"]
        if outcomes.contradictory or (self.settings_.noisy and outcomes.crashes.any() and outcomes.successes.any()):
            kinds += ["border"] if self.draws else ["border", "anywhere"]
        return kinds

    def _sign_forms(
        self, sample: Outcomes, outcomes: Outcomes, plain: LabelForm
    ) -> Iterator[tuple[LabelForm, MapFit[MarginModel]]]:
        """Each promising output as an exact and as a loose sign, with the best fit of that output alone."""
        columns = usable_columns(sample)
        for column, below in shortlist(sample, columns, Family(self.settings_.kernels[0])):
            rival = best_alone(readings(outcomes, column, below), sample, self.settings_)
            odds = 0.0 if self.trust_sign else self.settings_.sign_log_odds - np.log(len(columns))
            form, nugget = (
                replace(plain, family=rival.model.form.family, sign=rival.model.form.sign),
                rival.model.nugget,
            )
            for chance in self._chances(outcomes):
                if chance in ("none", plain.chance) or (chance == "border" and nugget > 1e-3):
                    yield (
                        replace(form, exact=True, chance=chance, log_odds=odds + self._log_odds(chance, nugget)),
                        rival,
                    )
            yield replace(form, log_odds=odds + self._log_odds(plain.chance, nugget)), rival

    def _scores(self, hypotheses: list[_Hypothesis]) -> list[float]:
        """The log odds, but a sign that was not named may lead only as far as its held-out labels bear out."""
        scores = [hypothesis.score for hypothesis in hypotheses]
        plain = [at for at, hypothesis in enumerate(hypotheses) if not hypothesis.rival]
        if self.trust_sign or not plain:
            return scores
        best = max(plain, key=scores.__getitem__)
        for at, hypothesis in enumerate(hypotheses):
            if hypothesis.rival and scores[at] > scores[best]:
                gain = hypothesis.fit.model.held_out_log_score - hypotheses[best].fit.model.held_out_log_score
                scores[at] = min(scores[at], scores[best] + 2 * gain)
        return scores

    def _settle(self, hypotheses: list[_Hypothesis], outcomes: Outcomes) -> None:
        scores = self._scores(hypotheses)
        self._hypotheses = [hypotheses[at] for at in contenders(scores, self.settings_.hypotheses)]
        plain = max((score for score, one in zip(scores, hypotheses, strict=True) if not one.rival), default=-np.inf)
        # A sign that has not yet won has no say, so that useless outputs change nothing.
        scores = [
            score if score >= plain or not one.rival else -np.inf for score, one in zip(scores, hypotheses, strict=True)
        ]
        most = self.settings_.hypotheses if len(outcomes) <= self.settings_.search_points else 1
        kept, self.weights_ = weigh(np.multiply(self.settings_.tempering, scores).tolist(), most)
        self.models_ = [hypotheses[at].fit.model for at in kept]
        self._used, self._hyperparameters = np.arange(len(outcomes)), None
        if len(outcomes) > self.settings_.search_points:
            fit = hypotheses[kept[0]].fit
            self._used = _most_telling(fit.model, outcomes, self.settings_)
            self.models_ = [fit.model.form.fit(outcomes.take(self._used), fit, 0).model]
        elif outcomes.rows.shape[1] >= self.settings_.drawn_inputs and 0 < self._ran.mean() < 1:
            fits = [hypotheses[at].fit for at in kept]
            self._hyperparameters = HyperparameterDraws(fits, self.weights_, self.settings_)
        self._sampled = None
        if self.draws:
            best, rows = self.leading, self.points_[self._places]
            self._sampled = SampledLatent(best.kernel, best.noise, rows, self._ran, self.draws, self.random_state)


def _classes(labels: Any) -> Any:
    """The label of a crash, and that of a success."""
    classes = np.unique(labels)
    if type_of_target(labels, input_name="y", raise_unknown=True) != "binary":
        raise ValueError(
            f"Only binary classification is supported, and y is {type_of_target(labels)}. Give two labels."
        )
    if len(classes) == 2:
        return classes
    if classes.dtype.kind not in "biuf":
        raise ValueError(f"y has one class, {classes[0]!r}. Give True for a success and False for a crash.")
    return np.sort(np.append(classes, classes <= 0))


def _can_explain(form: LabelForm, outcomes: Outcomes) -> bool:
    if form.chance == "none" and outcomes.contradictory:
        return False
    return form.sign is None or not np.isinf(form.sign.margins(outcomes)).any()


def _surprises(hypotheses: Sequence[_Hypothesis], outcomes: Outcomes) -> Indices:
    """Some points whose outcome the best hypothesis all but rules out."""
    model = max(hypotheses, key=lambda hypothesis: hypothesis.score).fit.model
    runs = np.concatenate([model.success(rows, 0.5)[0] for rows in chunks(outcomes.rows)])
    odd = np.flatnonzero(((runs < 1e-5) & (outcomes.successes > 0)) | ((runs > 1 - 1e-5) & (outcomes.crashes > 0)))
    return odd[spread(len(odd), hypotheses[0].settings.search_points // 10)]


def _most_telling(model: LabelModel, outcomes: Outcomes, settings: ClassifierSettings) -> Indices:
    """The points to keep: those that `model` was fitted to, and those whose labels it is least sure of."""
    # A sign gives each surviving point a second site.
    most = settings.model_points * 2 // 3 if model.margin else settings.model_points
    if len(outcomes) <= most:
        return np.arange(len(outcomes))
    z = np.concatenate([at.mean / at.sd for rows in chunks(outcomes.rows) for at in [model.at(rows)]])
    # Choosing by surprise would exaggerate chance, so it is done only where there is none.
    sureness = np.where(outcomes.successes > 0, z, -z) if model.form.chance == "none" else np.abs(z)
    sureness[spread(len(outcomes), settings.search_points)] = -np.inf
    return np.sort(np.argsort(sureness, kind="stable")[:most])
