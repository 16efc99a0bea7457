"""Gives each capture a verdict from the page's history."""
