"""New or better labels on a finished network, without torch."""
