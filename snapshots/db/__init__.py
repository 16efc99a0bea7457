"""The connection, the schema, upgrades and locks."""
