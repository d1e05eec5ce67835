"""The client of the tool server, and what its tools take and return. Workers import nothing else of the server."""
