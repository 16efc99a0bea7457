"""Commands for wrappers, selectors and page classes."""
