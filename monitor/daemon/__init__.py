"""The long-running process and its jobs."""
