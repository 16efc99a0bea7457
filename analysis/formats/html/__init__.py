"""HTML: its soft errors, how much of a template is lost, and the words for that."""
