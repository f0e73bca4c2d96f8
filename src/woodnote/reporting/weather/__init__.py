"""A weather station's table, set beside what was heard."""
