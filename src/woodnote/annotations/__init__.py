"""People's labels, in and out."""
