"""Shows a comparison of two pages."""
