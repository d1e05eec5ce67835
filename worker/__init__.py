"""The Temporal worker, the embedded Temporal server, and the supervisor behind `mayday up`."""
