"""Edits the queries in a scraper's source, and checks that an edit changes nothing else."""
