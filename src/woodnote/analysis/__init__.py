"""One recording to rows, and many recordings on processes, Dask or a watched folder."""
