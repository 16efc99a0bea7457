"""Follows a key of a JSON or XML record that has moved."""
