"""Wrappers as they are kept and acted on: their files, their checks and their incidents."""
