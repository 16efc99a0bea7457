"""Finds the elements that a broken field might now be, and ranks them."""
