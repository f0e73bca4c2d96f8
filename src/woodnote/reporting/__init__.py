"""Summaries as figures, and as HTML pages that open offline."""
