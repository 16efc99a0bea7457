"""Compares two trees, and lists the edits between them."""
