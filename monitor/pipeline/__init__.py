"""Fetches, stores and analyses the pages that are due."""
