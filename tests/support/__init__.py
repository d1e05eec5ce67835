"""Real parts for tests to work with."""

from pathlib import Path

PROJECT = Path(__file__).parents[2]
