"""Takes a kept fix back to the repository: the drift, the bad commit, a branch and a pull request."""
