"""Fitting networks: the only user of torch."""
