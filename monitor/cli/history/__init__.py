"""Commands that read, compare, import and export captures."""
