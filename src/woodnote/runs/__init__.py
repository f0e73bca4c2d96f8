"""Many recordings: what is left to do, and processes, Dask or a watched folder to do it."""
