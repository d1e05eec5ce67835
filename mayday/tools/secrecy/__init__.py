"""Keeps the secrets of a service out of everything that leaves the tool server."""
