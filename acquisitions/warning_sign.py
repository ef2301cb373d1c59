"""How well a warning sign tells the study's crashes from its other runs."""

from dataclasses import replace

import numpy as np

from shoalmap.acquisitions.models import Models
from shoalmap.acquisitions.results import WarningSign


def tested_warning_sign(models: Models) -> WarningSign | None:
    """Where a run did not give the output, the prediction of its model is used."""
    if not (sign := models.warning_sign()):
        return None
    data = models.data
    values = data.outputs[sign.output]
    values = np.where(np.isnan(values), models.regressor(sign.output).predict(data.rows), values)
    warned = values < sign.level if sign.crashes_below else values > sign.level
    return replace(
        sign,
        hit_rate=float((warned != data.ran).mean()),
        caught=int((warned & ~data.ran).sum()),
        missed=int((~warned & ~data.ran).sum()),
        false_alarms=int((warned & data.ran).sum()),
    )
