"""How far a fix may go before a person is asked."""
