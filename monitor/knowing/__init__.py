"""Knowing the pages by their text: the index, and what is asked of it."""
