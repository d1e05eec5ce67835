"""An incident's workflow, and what it remembers."""
