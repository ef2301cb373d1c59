"""How often a run gives a wild value of a limited output. Those seen so far are taken to strike anywhere."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from shoalmap.surrogates.arrays import Array

if TYPE_CHECKING:
    from shoalmap.surrogates.regressor import GPRegressor


@dataclass(frozen=True)
class OutlierOdds:
    values: int
    within: int
    beyond: int
    """How many of the values were outliers that met the limit, and that broke it."""

    @classmethod
    def of(cls, regressor: "GPRegressor", lower: float, upper: float) -> Self:
        wild = regressor.outliers()
        within = int(((wild >= lower) & (wild <= upper)).sum())
        return cls(len(regressor.leading.data), within, len(wild) - within)

    def allowed_for(self, chance: Array) -> Array:
        """The chance that a run meets the limit, from that of a run that is no outlier."""
        return chance + (self.within * (1 - chance) - self.beyond * chance) / self.values

    @property
    def surely_spared(self) -> float:
        """A cautious chance that no outlier breaks the limit: their count is raised by its standard deviation."""
        return max(1 - (self.beyond + self.beyond**0.5) / self.values, 0.0)
