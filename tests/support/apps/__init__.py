"""Small services for Mayday to watch, and for a test to break."""
