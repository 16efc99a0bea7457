"""Reads and exports pages, their series and their comparisons."""
