"""Naming the mistake."""
