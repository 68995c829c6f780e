"""Timings beside the peers: `python -m tests.benchmarks --help`. CI does not run them."""
