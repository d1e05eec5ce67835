"""The activities by which an incident asks for a trial slot, and the Parliament rules on the claims."""
