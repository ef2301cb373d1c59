# yaml-language-server: $schema=study.schema.json
# With no limits, a study maps where the simulator crashes.
name: crashing branin
inputs:
  x1: {low: -5, high: 10}
  x2: {low: 0, high: 15}
simulator:
  python: branin:crashing_branin
budget: 92
initial: 12
batch: 2
