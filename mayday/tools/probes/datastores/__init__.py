"""Looks into the PostgreSQL, MySQL and Redis servers that a service uses."""
