"""Many machines on one PostgreSQL store. docs/cluster.md describes it."""
