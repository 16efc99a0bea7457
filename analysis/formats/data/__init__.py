"""JSON and XML, which are judged alike, by the paths of their keys."""
