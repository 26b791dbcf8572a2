"""Numerical kernels. They take arrays only, and import no other part of `stats`.

Each `build_` function takes a matrix with one column per metric, or another statistic's arrays,
and returns a function of resampling weights whose last axis indexes the resamples.
"""
