"""Own runs, probes, the recorder and logs each become a `Recording`."""
