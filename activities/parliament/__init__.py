"""Asking the Parliament for a trial slot, and its sittings."""
