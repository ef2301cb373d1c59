"""What can be tuned in choosing runs. `Learner(settings=...)` takes it, so an ablation needs no patching."""

from dataclasses import dataclass, field

from shoalmap.acquisitions.reliability.settings import ReliabilitySettings
from shoalmap.surrogates.settings import BorderSettings, ClassifierSettings, RegressorSettings


@dataclass(frozen=True)
class LookAheadSettings:
    histories: int = 8  # Imagined outcomes of the pending runs. With one, a batch bets on a single guess.
    most_fantasies: int = 256  # Beyond this many pending runs the earliest are not imagined, which bounds the time.
    candidates: int = 128  # Each is scored against every node.
    refinements: tuple[float, ...] = (0.12, 0.04)  # The size of the random steps in each round of local search.
    refined: int = 40  # Steps in each round.
    audit_every: int = 3  # When the models are suspiciously sure, one point in this many looks for a lost island.
    inside_audits: float = 14.0  # After n runs, this times log(1 + n / inside_fade) have looked for scattered crashes.
    inside_fade: float = 70.0  # So they are one run in seven at first, and one in twenty-five after 300 runs.
    inside_error: float = 0.1  # A map that admits a larger error has no claim to test.
    inside_sure: float = 0.9  # They go where success is at least this likely...
    inside_depth: float = 0.12  # ...and in this share of it that is nearest the border, where scatter is densest.
    proven_chance: float = 0.8  # They end once the hypotheses with chance have this weight.
    likely_chance: float = 0.5  # With more on chance near the border, one run in `audit_every` measures its reach...
    flanks_from: int = 20  # ...from this many runs for each input. Before that, the border's place matters more.


@dataclass(frozen=True)
class EgoSettings:
    uniform: int = 400  # Candidates anywhere, to find other basins.
    nearby: int = 200  # Candidates in each refinement, since the maximum of expected improvement is narrow.
    refinements: int = 3  # Each is a third as wide as the last.
    reaches: tuple[float, ...] = (0.1, 0.2)  # How far from the best design it looks, as shares of the cube's diagonal.
    caution: float = 0.3  # Deviations that a polished candidate stays inside each limit, so as to be likely to count.
    fine_spacing: float = 3e-4  # Beside local searches, the models skip a run this near to an earlier one.
    coarse_spacing: float = 0.02  # And this near, once the aim is another basin. Turns keep this far from crashes.


@dataclass(frozen=True)
class FrontSettings:
    uniform: int = 400  # Candidates anywhere, and as many again near the front.
    nearby: int = 150  # Candidates in each refinement.
    refinements: int = 6  # A front often runs along a limit, which a candidate must all but touch.
    reach: float = 0.2  # How far from the front's designs it looks, as a share of the cube's diagonal.
    anywhere_every: int = 4  # One run in this many may go anywhere, to find other parts of the front.
    border_refinements: int = 4  # More of them, once the facets of the crash border are known.
    facet_rivals: int = 8  # The facets are learned afresh for each point, from this many changes.
    facet_share: float = 0.5  # Their greatest weight: they are chosen by the same score that weighs them.
    refined: int = 8  # Later points of a batch get one refinement, which bounds the time.
    most_pending: int = 256  # Beyond this many pending runs the earliest are not imagined.
    quantiles: tuple[float, ...] = (0.1, 0.3, 0.5, 0.7, 0.9)  # An objective's networks attend to its whole range.
    networks: int = 4  # Of each kind. Fewer than for a limit, since every candidate asks each objective.
    network_points: int = 12  # They start early, since fronts often lie along a kink, and runs gather there.
    margin: float = 0.3  # The reference point lies this share of the span beyond the front, so that its ends count.
    early_margin: float = 3.0  # And this share over the number of designs: a short front must grow outward.


@dataclass(frozen=True)
class TrustRegionSettings:
    first_radius: float = 0.1  # A tenth of each range, where a quadratic is seldom far wrong.
    largest_radius: float = 0.5  # Reaches across the cube from its middle.
    smallest_radius: float = 1e-6  # A search ends below it: a simulator's outputs seldom resolve less.
    shortest_step: float = 3e-8  # Or once the border cuts most steps below this, where facets resolve nothing.
    poised: float = 0.01  # The least coverage of any direction at which the models are believed.
    memory: int = 400  # The border is learned afresh after this many runs, which bounds what resuming must replay.
    batch_radii: tuple[float, ...] = (0.25, 1.0, 2.0, 0.5)  # The steps of a batch differ in length, so as to differ.
    screenings: int = 8  # Steps that `screen` may refuse before it runs one anyway.
    held_back: int = 2  # After this many runs without a gain, it is the border that needs learning.
    draws: int = 3  # ARCHISSUR then chooses among this many steps, each of which costs a subproblem.
    depth: float = 0.1  # Deviations that a step stays inside each facet: little, so that it also tests the border.
    depth_per_crash: float = 0.15  # And more for each crash in a row, so that a streak ends.
    longest_streak: int = 12  # Up to this many, which makes a step all but sure to run.
    facet_tests: float = 0.2  # The share of steps at the border that ignore one facet, in case it is false.
    first_merit: float = 0.5  # The trust region and the global models begin with equal shares of the runs.
    merit_rate: float = 0.25  # The weight of a side's latest run in its merit.
    local_favour: float = 0.05  # Added to the trust region's merit: when neither side gains, only it can converge.
    least_share: float = 0.1  # Below this share the global models get no turn, which saves fitting them.
    basin: float = 0.1  # A fresh search starts at least this far from where earlier ones ended.
    short_step: float = 0.01  # Over this length, the model of a smooth output is all but exact.
    rough_error: float = 0.07  # An error of this share of what the steepest slope gives shows that it is not.
    rough_steps: int = 4  # So many are judged together, since one may only have had its neighbours badly placed.
    slow_gain: float = 0.3  # A rough search is broken off if it lately gained less than this share of the spread.
    patience_factor: float = 100.0  # The next must gain this many times less to be broken off...
    most_stalls: int = 3  # ...and after so many they run to their end, so that a study can converge.
    clear_gain: float = 0.03  # That count starts again if the global search gains this share of the spread.
    worthwhile: float = 1e-7  # A gain below this share of the cost's typical spread is rounding.
    border: BorderSettings = field(default_factory=BorderSettings)


@dataclass(frozen=True)
class CalibrationSettings:
    earlier_share: float = 0.6  # Models of up to this share of the runs are tested on the rest.
    settled_points: int = 20  # For each input. Models of fewer are more often sure and wrong, so `safe` widens them...
    early_safety: float = 1.25  # ...by up to this factor, which it reaches at half as many.
    unchecked_widening: float = 1.3  # Of outputs' deviations, until there are runs to test them on.
    usual_widening: float = 0.7  # After that. An average of hypotheses is better than the doubt between them suggests.
    usual_excess: float = 1.4  # A sound map can seem this many times further out than it claimed, by luck.
    most_widening: float = 3.0  # A map that was further out had missed a whole feature, which today's has found.
    least_scale: tuple[float, float] = (0.75, 1.1)  # On the crash model's doubt, for a sharp border and with scatter.
    scale_spread: float = 0.2  # The prior deviation of the log of the crash model's scale.
    heavy_tails: tuple[float, float] = (0.02, 0.4)  # The prior chance that its sure calls often fail, likewise.
    strays: float = 0.05  # And that it has missed crashes that strike anywhere.
    forecast_worth: float = 0.5  # Runs of one batch lie close together, so their surprises are not independent.
    held_out_worth: float = 0.15  # Leaving a point out flatters: its neighbours were chosen because of it.
    gloom: float = 0.03  # A safe point holds under all but this share of the explanations of the forecasts.
    tests: float = 1.5  # To stop, sure forecasts of success must have met this many runs, over the target...
    most_tests: int = 40  # ...or this many, whichever is fewer.
    shallow_tests: float = 0.2  # Half of those runs are in this share of the sure region that is nearest the border.


@dataclass(frozen=True)
class Settings:
    nodes: int = 400  # Of an integral. They are placed where the models are in doubt, so few will do.
    settled_share: float = 0.8  # To stop, a map must have been good already after this share of the runs.
    search_growth: float = 1.2  # Hyperparameters are searched afresh each time the runs grow by this factor.
    few_values: int = 50  # While an output has no more, a handful can overturn its hypotheses...
    early_search_growth: float = 1.1  # ...so they are searched more often.
    classifier: ClassifierSettings = field(default_factory=ClassifierSettings)
    regressor: RegressorSettings = field(default_factory=RegressorSettings)
    calibration: CalibrationSettings = CalibrationSettings()
    look_ahead: LookAheadSettings = LookAheadSettings()
    reliability: ReliabilitySettings = field(default_factory=ReliabilitySettings)
    ego: EgoSettings = EgoSettings()
    front: FrontSettings = FrontSettings()
    trust_region: TrustRegionSettings = TrustRegionSettings()
