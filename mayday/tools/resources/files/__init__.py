"""The driver for a service's config and code files."""
