"""Looks after the store: backups, restoring, mending and pruning."""
