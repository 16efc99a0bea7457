"""Finds an element of the old page again in the new one."""
