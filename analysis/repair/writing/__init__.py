"""Writes a selector for a set of elements, or edits a broken one."""
