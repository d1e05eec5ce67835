"""Starting Mayday: the embedded Temporal server, and the supervisor behind `mayday up` and `mayday demo`."""
