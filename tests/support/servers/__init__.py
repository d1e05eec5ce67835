"""Real servers that a test starts for itself."""
