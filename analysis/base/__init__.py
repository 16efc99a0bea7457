"""Errors, small value types and text formats that every package uses."""
