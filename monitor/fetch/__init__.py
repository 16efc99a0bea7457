"""The one polite fetcher."""
