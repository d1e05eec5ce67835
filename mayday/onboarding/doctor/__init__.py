"""`mayday doctor`: examines the settings, and gives a remedy for whatever is wrong."""
