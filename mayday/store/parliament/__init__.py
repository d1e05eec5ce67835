"""Queries for the Parliament's slots and its ledger."""
