"""The workflows in which investigators find and debate hypotheses."""
