"""One objective on real solvers, against NOMAD and EGObox."""
