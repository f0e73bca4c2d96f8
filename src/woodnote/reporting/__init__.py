"""Pages and figures, which draw what `stats` gives and open offline."""
