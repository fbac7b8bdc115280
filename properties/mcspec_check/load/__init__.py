"""A target becomes a running program: sources, workers and the protocol."""
