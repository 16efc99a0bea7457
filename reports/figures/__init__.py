"""Draws plots and tables with matplotlib."""
