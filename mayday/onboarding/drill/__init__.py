"""`mayday drill`: breaks a value on purpose, and makes sure that it is put back."""
