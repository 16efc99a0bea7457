"""History that was saved elsewhere."""
