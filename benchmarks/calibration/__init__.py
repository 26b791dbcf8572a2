"""Simulations of the coverage of every interval, and the error rate of every test and finding."""
