"""What a PostgreSQL, MySQL or Redis server says of itself, and what follows from that."""
