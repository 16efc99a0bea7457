"""The work behind the Python API, and what it gives back."""
