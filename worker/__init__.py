"""The Temporal worker, its chores, and the replay of a history."""
