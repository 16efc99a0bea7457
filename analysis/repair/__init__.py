"""Runs selectors as scrapers do, finds their elements again in a changed page, and writes new selectors."""
