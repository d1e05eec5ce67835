"""The link that points at the live release."""
