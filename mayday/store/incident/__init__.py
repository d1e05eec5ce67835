"""Queries for incidents and for what belongs to one."""
