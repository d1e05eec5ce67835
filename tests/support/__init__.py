"""Real parts for tests to work with."""
