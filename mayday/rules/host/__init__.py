"""What the host's files and processes mean, and which of them a remedy may touch."""
