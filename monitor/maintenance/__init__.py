"""Looks after the store: backups, restoring, recovery and pruning."""
