"""What can be tuned in the models. Priors on hyperparameters stand beside the models that they belong to."""

from dataclasses import dataclass

from shoalmap.surrogates.kernels import MATERN, RATIONAL, ROUGH_MATERN, SQUARED_EXPONENTIAL


@dataclass(frozen=True)
class SurrogateSettings:
    kernels: tuple[str, ...]  # The stationary shapes to average over. The search begins with the first.
    model_points: int  # The posterior uses at most this many, which bounds its time and memory.
    search_points: int = 300  # Hyperparameters are searched on at most this many. Beyond, one hypothesis is kept.
    rotated_inputs: int = 10  # A rotation has a parameter for each pair of inputs, so it is tried up to this many.
    sparse_inputs: int = 20  # And the sparse kernel up to this many.


@dataclass(frozen=True)
class RegressorSettings(SurrogateSettings):
    kernels: tuple[str, ...] = (SQUARED_EXPONENTIAL, RATIONAL, ROUGH_MATERN)
    model_points: int = 2000
    warp: bool = True  # Also try the log and asinh of the output, which often spans decades.
    most_miss: float = 3.0  # With no limit, a warp is dropped if it misses held-out values by this many times the best.
    noisy_log_odds: float = -2.0  # Mild: with few runs the noisy form is a useful second opinion on an exact output.
    fine_above: float = 0.05  # With more than this share of the variance put down to noise, ripples are tried too...
    fine_log_odds: float = -7.0  # ...but they must win clearly, since short length scales can mimic any noise.
    tempering: float = 0.5  # Evidence at fitted hyperparameters overstates differences, so it counts for this share.
    networks: int = 8  # Of each kind. Each finds other cliffs, so their average is better than any one.
    network_points: tuple[int, int] = (24, 600)  # With fewer they overfit. With more they are slow, and gain little.
    network_points_per_input: int = 4  # With fewer, a trend does better than anything that can bend.
    quantiles: tuple[float, ...] = ()  # Networks take these quantiles of an output for its levels, if it has no limit.
    near_share: float = 0.7  # Networks and processes are judged on this share of the values: those nearest a limit.
    least_share: float = 0.1  # Networks that earn less weight than this are not worth their time.


@dataclass(frozen=True)
class ClassifierSettings(SurrogateSettings):
    kernels: tuple[str, ...] = (SQUARED_EXPONENTIAL, MATERN)
    model_points: int = 1200
    hypotheses: int = 6  # At most so many are averaged. With fewer, those with chance are crowded out.
    noisy: bool = True  # Also consider that outcomes depend on the seed. Contradictory labels always make it do so.
    tempering: float = 0.7  # No hypothesis is quite right, so differences in evidence count for this share.
    structure_log_odds: float = -3.0  # Of a rotation or a short formula: few real borders have one.
    border_log_odds: float = -1.0  # Of chance near the border: most simulators are repeatable.
    anywhere_log_odds: float = -2.0  # Of crashes that strike anywhere, which could explain any island away.
    sign_log_odds: float = -3.0  # Of an unnamed warning sign: among many outputs, one fits by luck.
    finest_scale: float = 0.075  # Wiggles finer than any design resolves can mimic chance, so they are marked down.
    hyperparameter_draws: int = 12  # Predictions average about so many models, shared among the hypotheses...
    drawn_inputs: int = 8  # ...from this many inputs. With fewer, the most probable hyperparameters do as well.


@dataclass(frozen=True)
class BorderSettings:
    runs_per_input: int = 25  # Only the nearest runs are fitted, since a facet is a local model.
    most_facets: int = 10  # Each costs a matrix inverse in every sweep.
    sweeps: int = 6  # Of expectation propagation, from the last run's sites.
    rival_sweeps: int = 14  # A rival starts further from its answer.
    change_log_odds: float = 0.5  # A rival wins a near tie, so that no hypothesis stays merely because it came first.
    facet_log_odds: float = 0.5  # A facet too many does less harm than one too few.
    sign_log_odds: float = 4.0  # A warning sign that convinces has already passed a test of its own.
    convexity: float = 0.25  # The prior mean of a facet's squares, in deviations below 0: safe regions mostly bulge.
    slope_memory: float = 0.95  # A slope's prior keeps this power of its last size: few inputs cause most crashes.
    stray: float = 0.01  # The rate of crashes that no facet explains, until the runs say otherwise.
