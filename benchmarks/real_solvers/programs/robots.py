"""An arm in MuJoCo, whose explicit steps blow up from some starting poses."""

import mujoco
import numpy as np
from numpy.random import Generator

from benchmarks.real_solvers.programs.common import Outputs, geometric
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
