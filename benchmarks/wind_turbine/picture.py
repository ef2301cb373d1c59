"""The picture in docs/guides/wind-turbine.md."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from shoalmap.results import Results

RATED_WIND = 11.4
YAWS = (-20, 0, 20)


def success_map(results: Results) -> Figure:
    """The probability of success at three yaws, each with the points that lie nearest to it."""
    inputs = results.study.inputs
    runs = results.table().query("status in ('ok', 'crashed')")
    points = runs.assign(share=runs["status"] == "ok").groupby(list(inputs), as_index=False)["share"].mean()
    nearest = np.abs(points[["yaw"]].to_numpy() - YAWS).argmin(axis=1)
    wind, turbulence = np.meshgrid(*(np.linspace(*inputs[name].bounds, 80) for name in ("wind_speed", "turbulence")))
    colours = {"cmap": "RdYlBu", "vmin": 0, "vmax": 1}

    figure = Figure(figsize=(11, 3.9), layout="constrained")
    panels = figure.subplots(1, len(YAWS), sharey=True)
    for index, (panel, yaw) in enumerate(zip(panels, YAWS, strict=True)):
        grid = pd.DataFrame({"wind_speed": wind.ravel(), "turbulence": turbulence.ravel(), "yaw": yaw})
        p_runs = results.learner.predict(grid, outputs=[])["p_runs"].to_numpy().reshape(wind.shape)
        shading = panel.contourf(wind, turbulence, p_runs, np.linspace(0, 1, 11), **colours)
        panel.contour(wind, turbulence, p_runs, [results.study.min_success], colors="black")
        panel.axvline(RATED_WIND, color="white", linestyle="--", linewidth=1)
        near = points[nearest == index]
        panel.scatter(near["wind_speed"], near["turbulence"], c=near["share"], ec="black", clip_on=False, **colours)
        panel.set(title=f"yaw {yaw}°", xlabel="mean wind speed (m/s)")
    panels[0].set_ylabel("turbulence intensity (%)")
    figure.colorbar(shading, ax=panels, label="probability that a run succeeds")
    return figure
