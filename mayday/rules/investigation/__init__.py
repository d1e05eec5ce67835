"""Who investigates, what they may spend, and whose hypothesis is tried first."""
