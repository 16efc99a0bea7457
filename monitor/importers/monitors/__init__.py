"""Moving in from other monitors."""
