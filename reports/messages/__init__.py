"""The text of alerts and status lines."""
