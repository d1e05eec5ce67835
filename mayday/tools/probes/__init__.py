"""Read-only looks at the host and at the dependencies of a service, and the diagnosis that they lead to."""
