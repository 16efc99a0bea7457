"""Indexes and searches the text of pages."""
