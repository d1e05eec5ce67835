"""Probes for what a deploy or an upgrade has moved."""
