"""AEPsych's expected absolute volume change. The kernel's amplitude is free, since labels without noise need it."""

import json
import logging
import os
import sys
import tempfile


def main() -> None:
    import torch
    from aepsych.acquisition import EAVC
    from aepsych.factory.default import default_mean_covar_factory
    from aepsych.generators import OptimizeAcqfGenerator
    from aepsych.models import GPClassificationModel
    from gpytorch.kernels import ScaleKernel

    logging.disable()
    print(flush=True)
    model = None
    for request in map(json.loads, sys.stdin):
        rows, ran = (torch.tensor(request[key], dtype=torch.float64) for key in ("rows", "seen"))
        size = rows.shape[1]
        if model is None:
            torch.manual_seed(request["seed"])
            mean, kernel = default_mean_covar_factory(dim=size)
            model = GPClassificationModel(size, mean, ScaleKernel(kernel))
        model.fit(rows, ran[:, 0])
        if request["judge"]:
            mean, variance = model.predict(torch.tensor(request["judge"], dtype=torch.float64))
            answer = (mean / (1 + variance).sqrt())[None]
        else:
            box = {"lb": torch.zeros(size), "ub": torch.ones(size)}
            answer = OptimizeAcqfGenerator(
                **box, acqf=EAVC, acqf_kwargs={**box, "target": 0.5}, restarts=3, samps=256
            ).gen(1, model)
        print(json.dumps(answer.tolist()), flush=True)


if __name__ == "__main__":
    # On import, AEPsych starts a log in the working folder.
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
