"""The demo CRM, its fault injectors and their private ledger."""
