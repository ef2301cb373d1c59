"""A pole on a cart in MuJoCo."""

import mujoco
from numpy.random import Generator

from benchmarks.real_solvers.programs.common import Outputs, geometric
from shoalmap.study.space.space import Array

MODEL = """<mujoco><option timestep=".005"/><default><geom contype="0"/></default><worldbody>
<body><joint name="rail" type="slide" axis="1 0 0"/><geom size=".1" mass="1"/>
<body><joint axis="0 1 0"/><geom type="capsule" fromto="0 0 0 0 0 1" size=".02" mass=".3"/></body></body></worldbody>
<actuator><motor joint="rail" ctrlrange="-{0} {0}"/></actuator></mujoco>"""


def balance(u: Array, _: Generator) -> Outputs:
    """Four feedback gains, and the motor's greatest force. The cart runs far away if the pole falls."""
    model = mujoco.MjModel.from_xml_string(MODEL.format(geometric(u[4], 4, 20)))
    by_place = geometric(u[0], 0.5, 10), geometric(u[1], 20, 120)
    by_speed = geometric(u[2], 1, 10), geometric(u[3], 4, 25)
    state, travel = mujoco.MjData(model), 0.0
    state.qpos[1] = 0.25
    for _step in range(250):
        state.ctrl[0] = state.qpos @ by_place + state.qvel @ by_speed
        mujoco.mj_step(model, state, 4)
        travel = max(travel, abs(state.qpos[0]))
    return {"travel": travel}
