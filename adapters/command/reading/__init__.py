"""Find a run's outputs in the files that its simulator wrote."""

from shoalmap.adapters.command.reading.outputs import OUTPUTS, origin_of, read_outputs

__all__ = ["OUTPUTS", "origin_of", "read_outputs"]
