"""What the pages show, worked out from the stored record."""
