"""Timings beside other tools. docs/benchmarks.md has the method and the figures."""
