"""Acoustic indices and their presets."""
