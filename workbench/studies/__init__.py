"""Comparisons, sweeps and the scenes of the lessons."""
