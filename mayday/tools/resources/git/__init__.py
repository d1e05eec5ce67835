"""The commit that a git work tree has checked out."""
