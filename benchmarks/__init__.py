"""Measurements. Each module has `rows()`, and prints them when run with `python -m`."""

from pathlib import Path

PUBLIC_DATA = Path(__file__).resolve().parents[2] / "shared"
LOCOMO = PUBLIC_DATA / "locomo" / "locomo5.json"
