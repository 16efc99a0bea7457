"""Runs a user's scraper in a process of its own, and looks for a patch when it is broken."""
