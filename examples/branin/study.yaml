# yaml-language-server: $schema=study.schema.json
# A feasible region of three islands.
name: branin
inputs:
  x1: {low: -9, high: 14}
  x2: {low: -7, high: 14}
simulator:
  python: branin:branin
limits:
  y: {max: 8}
budget: 40
initial: 6
batch: 2
