"""Commands that list, search and discover pages."""
