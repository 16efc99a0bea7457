"""Pure functions from bytes and trees to values. No network, clock or database."""
