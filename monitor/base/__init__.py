"""The clock, secrets, URLs, logs and other foundations."""
