"""Page lists: reading them, adding their pages, keeping the pages equal to one, and writing one."""
