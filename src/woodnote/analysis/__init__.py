"""Analyzers, and one recording or array to their rows."""
