"""Keeps watch on the monitor itself. docs/operations.md describes it."""
