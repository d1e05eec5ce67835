"""Requests to providers: the two APIs, what each refusal means, and which model is asked next."""
