"""Describes what a scraper gave, and decides whether that is a break."""
