"""The record of what ran: SQLModel tables, with one module of queries for each topic."""
