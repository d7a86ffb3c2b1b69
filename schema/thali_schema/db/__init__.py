"""The tables and their migrations. Needs SQLAlchemy, which the client does not."""
