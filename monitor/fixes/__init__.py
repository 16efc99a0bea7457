"""What a user does about a break: accept, replay, point at a value, or say that the values are right."""
