"""Finds other pages that are worth watching."""
