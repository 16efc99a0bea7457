"""Parses a page into a structure tree, and finds its main content and template."""
