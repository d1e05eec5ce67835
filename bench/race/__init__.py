"""One fault, met by Mayday with its default timings or by a peer, and measured from the users' side."""
