"""Adds, finds and describes watched pages, and sets when they are due."""
