"""SBArchOpt's default: Gaussian processes, and a random forest for where runs fail."""

import warnings

import numpy as np
from pipe import TASK, simulate
from pymoo.core.variable import Real
from pymoo.optimize import minimize
from sb_arch_opt.algo.arch_sbo import get_arch_sbo_gp
from sb_arch_opt.problems.problems_base import NoHierarchyProblemBase


class Piped(NoHierarchyProblemBase):
    def _arch_evaluate(self, x, is_active_out, f_out, g_out, h_out, *args, **kwargs):
        f_out[:], g_out[:] = np.hsplit(simulate(x), [self.n_obj])

    def might_have_hidden_constraints(self):
        return True


inputs = [Real(bounds=(0, 1)) for _ in range(TASK["dimension"])]
problem = Piped(inputs, n_obj=TASK["objectives"], n_ieq_constr=TASK["limits"])
method = get_arch_sbo_gp(problem, init_size=len(TASK["design"]))
method.initialization.sampling = np.array(TASK["design"])
# scikit-learn copies every warning filter for each tree of each prediction, which takes a fifth of the time.
warnings.resetwarnings()
warnings.simplefilter("ignore")
np.random.seed(TASK["seed"])
minimize(problem, method, termination=("n_eval", TASK["budget"]), seed=TASK["seed"])
