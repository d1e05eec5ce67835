"""The War Room and the JSON API."""
