# yaml-language-server: $schema=study.schema.json
# Two islands of different sizes, in an output that spans orders of magnitude.
name: hosaki
inputs:
  x1: {low: 0, high: 10}
  x2: {low: 0, high: 10}
simulator:
  python: hosaki:hosaki
limits:
  y: {max: -1}
budget: 50
initial: 6
batch: 2
