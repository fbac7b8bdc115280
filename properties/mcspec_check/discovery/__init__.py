"""Finding all that a Python program offers to be judged. For a file, this happens in the worker."""
