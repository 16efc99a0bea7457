"""Makes the report, on request and on its schedule."""
