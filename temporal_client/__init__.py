"""Code that reaches workflows from outside. It does I/O, so no workflow may import it."""
