"""Shows a capture safely, and turns what a user points at in it into selectors."""
