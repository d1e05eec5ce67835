"""The driver for the rows of a service's settings table."""
