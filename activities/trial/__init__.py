"""The steps of a trial, on the live service or on a copy."""
