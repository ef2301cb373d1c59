"""The `simulator.options` of a study with `adapter: openfast`."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, model_validator

from shoalmap.study.space.inputs import Value
from shoalmap.study.spec.problem import Limit
from shoalmap.study.spec.section import ANY_CASE, OneOrMore, Section
from shoalmap.study.units import to_seconds

Droppable = Annotated[Literal["wind", "series"], ANY_CASE]
Seconds = Annotated[
    NonNegativeFloat,
    BeforeValidator(
        lambda given: to_seconds(given) if isinstance(given, str) else given, json_schema_input_type=float | str
    ),
]
_NEEDED = {"del": ("channel", "slope"), "damage": ("channel", "slope", "constant"), "clearance": ()}
_OPTIONAL = {"del": ("frequency", "residue"), "damage": ("residue",)}


class Output(Section):
    """One number from the time series that follow the transient."""

    statistic: Annotated[Literal["min", "max", "mean", "std", "del", "damage", "clearance"], ANY_CASE]
    """`del` is the damage-equivalent load range, `damage` Miner's sum, `clearance` the least tip-to-tower gap."""
    channel: str | None = None
    """An OpenFAST output channel. It is added to the deck if it is not listed there."""
    slope: PositiveFloat | None = None
    """m in the S-N curve N = constant / range^m."""
    constant: PositiveFloat | None = None
    """Of the S-N curve, with ranges in the channel's unit."""
    frequency: PositiveFloat = 1.0
    """Equivalent cycles a second, for `del`."""
    residue: Annotated[Literal["half", "closed"], ANY_CASE] = "half"
    """Count what rainflow leaves over as `half` cycles, or as `closed` ones, as if the record repeated."""
    transient: Seconds | None = None
    """In place of the study's, for this output."""

    @model_validator(mode="after")
    def _suits_the_statistic(self) -> Self:
        needed = _NEEDED.get(self.statistic, ("channel",))
        if missing := [key for key in needed if key not in self.model_fields_set]:
            raise ValueError(f"{self.statistic} needs {' and '.join(missing)}. Add it.")
        optional = ("statistic", "transient", *_OPTIONAL.get(self.statistic, ()))
        if unused := sorted(self.model_fields_set - {*needed, *optional}):
            raise ValueError(f"{self.statistic} does not use {' or '.join(unused)}. Remove it.")
        return self


class SteadyState(Section):
    """The turbine's operating curve. Each run starts on it."""

    wind_speed: Annotated[tuple[float, ...], Field(min_length=1)]
    """In m/s, rising."""
    rotor_speed: tuple[float, ...]
    """In rpm."""
    pitch: tuple[float, ...]
    """In degrees."""

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        if not len(self.wind_speed) == len(self.rotor_speed) == len(self.pitch):
            raise ValueError("the lists differ in length. Give a rotor_speed and a pitch for each wind_speed.")
        if any(later <= earlier for earlier, later in pairwise(self.wind_speed)):
            raise ValueError("wind_speed does not rise. Put the table in order.")
        return self


class Options(Section):
    """TurbSim and OpenFAST. Paths start at the study file."""

    model: str
    """The main OpenFAST input file (.fst)."""
    wind: str
    """The TurbSim input file."""
    programs: str | None = None
    """The folder that holds `openfast` and `turbsim`. Leave out if they are on PATH."""
    settings: Annotated[dict[str, Value | tuple[Value, ...]], Field(alias="set", default_factory=dict)]
    """Entries of the deck to change in every run, as `Name` or `Module.Name`."""
    files: OneOrMore = ()
    """Files and folders that a controller opens from the working folder, though the deck does not name them."""
    steady_state: SteadyState | None = None
    """Leave out with a ROSCO controller, from whose files it is worked out."""
    transient: Seconds | None = None
    """The simulated time that outputs leave out. By default 60 s, or a quarter of a shorter run."""
    outputs: dict[str, Output] = Field(default_factory=dict)
    """What to report, by a name of your choice."""
    rotor_speed: Limit | None = None
    """A run whose rotor speed leaves this range, in rpm, crashed. By default it follows from the rotor's size."""
    drop: Annotated[
        tuple[Droppable, ...],
        BeforeValidator(
            lambda given: [given] if isinstance(given, str) else given,
            json_schema_input_type=Droppable | list[Droppable],
        ),
    ] = ()
    """What to delete after a good run. Without its `series`, a run cannot give new outputs."""
