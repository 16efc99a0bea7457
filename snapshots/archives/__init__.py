"""The file formats in which history comes and goes."""
