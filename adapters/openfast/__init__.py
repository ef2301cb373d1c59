"""TurbSim and OpenFAST as a simulator."""
