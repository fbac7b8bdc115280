"""Running the laws of `mcspec_laws` on other code, and the laws that need the oracle's statistics and replay."""
