"""Runs a user's code: the sandbox, the runner and the recording."""
