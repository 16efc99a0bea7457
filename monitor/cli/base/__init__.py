"""The context, options and output that commands share."""
