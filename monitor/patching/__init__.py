"""Looks into a scraper's break: the search for a patch, its trials, cases and outside edits."""
