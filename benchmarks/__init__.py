"""Benchmarks. This file stops a dependency's `benchmarks` package from shadowing them."""
