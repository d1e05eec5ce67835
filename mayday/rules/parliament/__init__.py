"""How incidents share trial slots and restarts."""
