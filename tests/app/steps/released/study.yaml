inputs:
  alpha: {low: 0, high: 14}
  camber: {low: 0.01, high: 0.06}
simulator:
  python: wing:wing
limits:
  CL: {min: 0.5}
budget: 16
