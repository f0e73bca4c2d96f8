"""Simulated forests, for the demo and the benchmarks. No recording of anyone is in them."""
