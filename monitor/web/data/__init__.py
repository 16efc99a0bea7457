"""What the dashboard's routes read from the store, and the work that they hand to other threads."""
