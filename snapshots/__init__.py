"""What is kept: the schema, compressed bodies and queries. All SQL is here."""
