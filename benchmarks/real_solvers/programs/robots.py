"""Bodies in MuJoCo. The arm's explicit steps blow up from some starting poses."""

import mujoco
import numpy as np
from numpy.random import Generator

from benchmarks.real_solvers.programs.common import Outputs, geometric, linear
from shoalmap.study.space.space import Array

LINK = '<body pos="0 0 -.3"><joint axis="{}"/><geom type="capsule" fromto="0 0 0 0 0 -.3" size=".03" contype="0"/>'
STEPS = 400


def arm(u: Array, random: Generator) -> Outputs:
    """Four sprung links, thrown at random: the time step, stiffness, damping and speed of the throw."""
    links = "".join(LINK.format(axis) for axis in ("1 0 0", "0 1 0") * 2) + "</body>" * 4
    model = mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{links}</worldbody></mujoco>")
    model.opt.timestep = geometric(u[0], 0.002, 0.03)
    model.jnt_stiffness[:], model.dof_damping[:] = geometric(u[1], 1, 300), geometric(u[2], 0.002, 0.3)
    state = mujoco.MjData(model)
    state.qpos[:], state.qvel[:] = random.uniform(-1, 1, 4), geometric(u[3], 1, 20) * random.standard_normal(4)
    # Otherwise each warning is written to a log in the working folder.
    mujoco.set_mju_user_warning(lambda _: None)
    mujoco.mj_step(model, state, STEPS)
    return None if state.warning.number.any() else {"speed": float(np.linalg.norm(state.qvel))}


def crate(u: Array, _: Generator) -> Outputs:
    """A sliding crate meets a kerb, and may topple: its speed, height, friction, and the kerb's height and distance."""
    half, kerb, friction = linear(u[1], 0.15, 0.4), linear(u[3], 0.01, 0.1), linear(u[2], 0.1, 0.35)
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><default><geom friction="{friction}"/></default><worldbody><geom type="plane" size="9 9 1"/>'
        f'<geom type="box" pos="{linear(u[4], 0.3, 0.8)} 0 0" size=".05 1 {kerb}"/>'
        f'<body pos="0 0 {half}"><freejoint/><geom type="box" size=".15 .3 {half}"/></body></worldbody></mujoco>'
    )
    state, tilts = mujoco.MjData(model), []
    state.qvel[0] = linear(u[0], 0.5, 3)
    for _step in range(60):
        mujoco.mj_step(model, state, 10)
        tilts.append(np.degrees(2 * np.arccos(min(abs(state.qpos[3]), 1))))
    return {"tilt": max(tilts), "travel": state.qpos[0]}
