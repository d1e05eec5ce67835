"""What a fix is, how it is cut down, and what its trial showed."""
