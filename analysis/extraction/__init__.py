"""Runs selectors on a document as a scraper would."""
