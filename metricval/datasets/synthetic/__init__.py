"""Synthetic reports with known errors, from which the synthetic data set files are built."""
