"""One driver for each kind of resource that a fix can change."""
