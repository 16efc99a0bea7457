"""Commands that run the monitor, handle incidents and maintain the store."""
