"""Verifies, recovers, prunes and copies a store."""
