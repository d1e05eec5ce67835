"""The steps of an incident's own workflow: dispatching, asking people, recording and learning."""
