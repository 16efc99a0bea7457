"""Wrappers: what their fields read from a page, whether that is as it should be, and how to repair them."""
