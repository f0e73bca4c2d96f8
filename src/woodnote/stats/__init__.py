"""Shares, contrasts and their intervals."""
