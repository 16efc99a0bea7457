"""The use cases that the command line, the dashboard and the daemon share."""
