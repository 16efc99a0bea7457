"""What pages say: their words, near-duplicates, topics and queries."""
