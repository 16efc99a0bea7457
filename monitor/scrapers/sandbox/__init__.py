"""Keeps a scraper from doing harm: it runs in a copy of its source, and the kernel refuses the rest."""
