"""Watching a Python program as it runs, and telling from what it did which steps it played and which table it kept."""
