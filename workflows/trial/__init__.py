"""From a hypothesis to a committed fix."""
