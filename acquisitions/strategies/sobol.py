"""A scrambled Sobol sequence: the baseline that learns nothing."""

from shoalmap.acquisitions.design import sobol_design
from shoalmap.acquisitions.strategies.strategy import Request, Strategy
from shoalmap.surrogates.arrays import Array


class Sobol(Strategy):
    def propose(self, request: Request) -> Array:
        return sobol_design(self.problem.space, request.taken, request.count, self.problem.seed)

    first_design = propose
