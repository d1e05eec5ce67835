"""Looks at the systemd units that run a service."""
