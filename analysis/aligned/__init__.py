"""The aligned strategy: a one-to-one mapping of two trees' nodes, and the edits that it implies."""
