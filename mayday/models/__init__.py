"""The OpenAI-compatible client, and the roles and prompts of model investigators."""
