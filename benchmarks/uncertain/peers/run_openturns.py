"""OpenTURNS' active learning with the U function. It runs in an environment of its own, which needs only NumPy.

Arguments: the problem, the seed, its true probability, and a file with a weighted sample. It prints an estimate for
each budget, which is that of its model on the sample, so that its own sampling noise does not count against it.
"""

import json
import sys

import numpy as np
import openturns as ot
from openturns import experimental

from benchmarks.uncertain.problems import PROBLEMS, Keys

MARGINALS = {
    "normal": lambda keys: ot.Normal(keys["mean"], keys["sd"]),
    "lognormal": lambda keys: ot.LogNormalMuSigma(keys["mean"], keys["sd"]).getDistribution(),
    "gumbel": lambda keys: ot.GumbelMuSigma(keys["mean"], keys["sd"]).getDistribution(),
    "uniform": lambda keys: ot.Uniform(keys["low"], keys["high"]),
}


def estimates(
    inputs: list[Keys], g: ot.Function, budgets: tuple[int, ...], rare: bool, sample: np.ndarray
) -> list[float]:
    """The model sees each input in its own deviations, without which its length scales are badly fitted."""
    marginals, dimension = [MARGINALS[keys["distribution"]](keys) for keys in inputs], len(inputs)
    mean = np.array([one.getMean()[0] for one in marginals])
    sd = np.array([one.getStandardDeviation()[0] for one in marginals])
    scaled = ot.JointDistribution([(one - at) / by for one, at, by in zip(marginals, mean, sd, strict=True)])
    model = ot.PythonFunction(dimension, 1, lambda x: [g(*(mean + sd * np.array(x)))])
    ends = [[float(one.computeQuantile(tail)[0]) for tail in (1e-3, 1 - 1e-3)] for one in marginals]
    box = ot.JointDistribution(
        [ot.Uniform(*(np.array(pair) - at) / by) for pair, at, by in zip(ends, mean, sd, strict=True)]
    )
    first = ot.LHSExperiment(box, 2 * dimension + 2).generate()

    def fitter(points: ot.Sample) -> ot.GaussianProcessFitter:
        basis = ot.ConstantBasisFactory(dimension).build()
        return ot.GaussianProcessFitter(points, model(points), ot.MaternModel([3.0] * dimension, 2.5), basis)

    event = ot.ThresholdEvent(ot.CompositeRandomVector(model, ot.RandomVector(scaled)), ot.Less(), 0.0)
    simulation = (
        ot.SubsetSampling(event) if rare else ot.ProbabilitySimulationAlgorithm(event, ot.MonteCarloExperiment())
    )
    simulation.setBlockSize(1000)
    simulation.setMaximumOuterSampling(2 if rare else 20)
    simulation.setMaximumCoefficientOfVariation(0.0)
    # The threshold on U is so high that it spends its budget.
    learning = experimental.ActiveLearningReliabilityAlgorithm(
        fitter(first), simulation, experimental.ActiveLearningUFunction(0, 1e6)
    )
    learning.setMaximumIterations(max(budgets) - len(first))
    learning.run()
    found = []
    for budget in budgets:
        fit = fitter(learning.getInputDoE()[:budget])
        fit.run()
        regression = ot.GaussianProcessRegression(fit.getResult())
        regression.run()
        predicted = np.ravel(regression.getResult().getMetaModel()((sample[:, 1:] - mean) / sd))
        found.append(float(sample[:, 0] @ (predicted < 0)))
    return found


if __name__ == "__main__":
    name, seed, probability, path = sys.argv[1:]
    ot.RandomGenerator.SetSeed(int(seed))
    ot.Log.Show(ot.Log.NONE)
    ot.TBB.Disable()
    problem = PROBLEMS[name]
    print(json.dumps(estimates(problem.inputs, problem.g, problem.budgets, float(probability) < 2e-3, np.load(path))))
