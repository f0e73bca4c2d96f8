"""A weather station's table."""
