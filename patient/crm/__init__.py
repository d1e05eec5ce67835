"""The files that are copied to make a patient. They run from the copy, never from here."""
