"""The Parliament's workflow, and an incident's wait for a trial slot."""
