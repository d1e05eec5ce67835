"""What kind of failure this is, and what could have shown it sooner."""
