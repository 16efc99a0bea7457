"""Runs the analysis in other processes and threads."""
