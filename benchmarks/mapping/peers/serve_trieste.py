"""Trieste's expected feasibility, with its default Gaussian process. Several limits take turns."""

import json
import sys

import numpy as np
import tensorflow as tf
from trieste.acquisition import ExpectedFeasibility
from trieste.acquisition.rule import EfficientGlobalOptimization
from trieste.data import Dataset
from trieste.models.gpflow import GaussianProcessRegression, build_gpr
from trieste.space import Box


def main() -> None:
    print(flush=True)
    models = []
    for request in map(json.loads, sys.stdin):
        rows, excess = np.array(request["rows"]), np.array(request["seen"])
        space = Box(np.zeros(rows.shape[1]), np.ones(rows.shape[1]))
        if not models:
            tf.random.set_seed(request["seed"])
            scales = excess.std(axis=0)
        sets = [Dataset(tf.constant(rows), tf.constant(column[:, None])) for column in (excess / scales).T]
        if not models:
            models = [GaussianProcessRegression(build_gpr(data, space, likelihood_variance=1e-7)) for data in sets]
            rules = [EfficientGlobalOptimization(ExpectedFeasibility(0.0, delta=1)) for _ in sets]
        for model, data in zip(models, sets, strict=True):
            model.update(data)
            model.optimize(data)
        if request["judge"]:
            judged = tf.constant(np.array(request["judge"]))
            moments = [model.predict(judged) for model in models]
            answer = np.array([(-mean / tf.sqrt(variance)).numpy()[:, 0] for mean, variance in moments])
        else:
            turn = len(rows) % len(models)
            answer = rules[turn].acquire_single(space, models[turn], sets[turn]).numpy()
        print(json.dumps(answer.tolist()), flush=True)


if __name__ == "__main__":
    main()
