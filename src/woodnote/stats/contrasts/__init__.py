"""Fair comparisons of levels, years and sites, with intervals that take sites as the replicates."""
