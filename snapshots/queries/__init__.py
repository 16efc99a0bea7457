"""Read-only queries for lists, counts and status."""
