"""Page classes: which pages come from one template."""
