"""History on its way out."""
