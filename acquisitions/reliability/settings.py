"""What can be tuned under uncertain inputs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReliabilitySettings:
    widening: float = 1.5  # A failure probability takes deviations as this much larger, to find other ways to fail.
    deciding: float = 0.1  # A design is decided by the scenarios within this many deviations of tipping it over.
    reach: float = 3.0  # Scenarios more than this many widened deviations from the border are not worth a run.
    crash_reach: float = 1.6  # The same for crashes. Less, since a success that was expected hardly moves their model.
    apart: float = 0.5  # How much the outcome of each scenario counts in choosing runs, against their sum.
    first_radius: float = 5.5  # The first design's corners lie this many deviations from the medians.
    audit_every: int = 4  # One point in this many is an audit: it looks for a failure that the models do not expect.
    audit_below: float = 0.3  # Audits begin once the estimated error is below this.
    audit_share: float = 0.05  # They go as far out as a failure could be and still add this share to the probability.
    sample: int = 4096  # Scenarios for one design.
    large_sample: int = 65_536  # Used in its place when the models are so sure that sampling is the larger error.
    design_sample: int = 16_384  # The same for one design among many, since a search tries several.
    path_nodes: int = 1024  # Posterior draws are taken at this many of them.
    steering: int = 128  # Scenarios that all designs share while runs are chosen.
    stages: tuple[int, ...] = (256, 2048, 8192)  # The same in a prediction. Only close calls go on to the next.
    cases: int = 128  # Values of the worst_case inputs. An eighth as many if each has a sample of scenarios.
    designs: int = 256  # Spread over the chosen inputs, to find the border among them.
    border_designs: int = 32  # Each run aims to narrow the failure probabilities of this many doubtful designs.
    confirming: int = 4  # Points at the best design that must come out as predicted.
