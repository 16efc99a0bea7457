"""What a user does about an incident or a verdict."""
