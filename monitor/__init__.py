"""What acts: settings, fetching, the round, the daemon, delivery and the command line."""
