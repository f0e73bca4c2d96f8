"""Finding recordings, reading their metadata and clocks, and streaming their samples."""
