"""Crash models at hyperparameters drawn from their posterior, by Hamiltonian Monte Carlo.

Labels say little, so with many inputs the most probable length scales are partly luck. An average over draws is not.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.classifier.label_model import LabelModel
from shoalmap.surrogates.search import REACH, MapFit
from shoalmap.surrogates.settings import ClassifierSettings

FIRST_STEP, LEAPS = 0.3, 4
GROWTH, SHRINKAGE = 1.1, 0.65
"""Of the step, after a move is accepted and refused. They keep about four moves in five accepted."""
HOPELESS = -30.0
"""A path whose log chance of acceptance falls below this is given up, before it runs off to extremes."""


@dataclass(frozen=True)
class HyperparameterDraws:
    """Made when first needed, since choosing points does without them."""

    fits: Sequence[MapFit[LabelModel]]
    weights: Array
    settings: ClassifierSettings

    @cached_property
    def mixture(self) -> tuple[list[LabelModel], Array]:
        """Models and their weights. A hypothesis with a warning sign stays as it is: the sign's values settle it."""
        models, weights, random = [], [], np.random.default_rng(0)
        for fit, weight in zip(self.fits, self.weights, strict=True):
            count = max(round(self.settings.hyperparameter_draws * weight), 1)
            moves = chain(fit, self.settings, random)
            drawn = [fit.model] if fit.model.margin else list(islice(moves, 2, 2 * count + 1, 2))
            models += drawn
            weights += [weight / len(drawn)] * len(drawn)
        return models, np.array(weights)


def chain(fit: MapFit[LabelModel], settings: ClassifierSettings, random: np.random.Generator) -> Iterator[LabelModel]:
    """The model after each move of a chain that starts at the mode."""

    def height(at: MapFit[LabelModel]) -> float:
        return at.log_posterior - at.model.wiggle_cost(settings.finest_scale)

    def slope(at: MapFit[LabelModel]) -> Array:
        return at.model.gradient() @ at.prior.basis - at.position

    step = FIRST_STEP
    while True:
        there, momentum = fit, random.standard_normal(len(fit.position))
        energy = momentum @ momentum / 2 - height(fit)
        for leap in range(LEAPS):
            momentum = momentum + (step if leap else step / 2) * slope(there)
            position = np.clip(there.position + step * momentum, -REACH, REACH)
            model = LabelModel(fit.model.form, fit.model.data, fit.prior.logs(position), there.model.sites)
            there = replace(there, model=model, position=position)
            if not energy + height(there) > HOPELESS:
                break
        momentum = momentum + step / 2 * slope(there)
        accepted = np.log(random.random()) < energy + height(there) - momentum @ momentum / 2
        fit, step = (there, step * GROWTH) if accepted else (fit, step * SHRINKAGE)
        yield fit.model
