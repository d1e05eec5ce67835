"""Applying and reverting fixes. Only this package holds the lock, the leases and the journal."""
