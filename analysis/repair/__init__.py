"""Finds a selector's elements again in a changed page, and writes a new selector."""
