"""What makes a patrol start before its time: a process that exits, a file that changes, or a new error in a log."""
