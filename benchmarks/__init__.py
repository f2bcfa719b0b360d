"""Measurements. Each module has `rows()`, and prints them when run with `python -m`."""
