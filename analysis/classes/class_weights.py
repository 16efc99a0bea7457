"""For each family of features, the worth of its three signs. Written by benchmarks/fit_classes.py."""

LIMIT = 4.8
WEIGHTS = {
    "page": (1.2, 1.3, 1.5),
    "names": (0.0, 2.7, 0.5),
    "layout": (1.5, 4.7, 0.8),
    "labels": (2.0, 1.6, 1.2),
    "title": (2.2, 3.8, 1.4),
    "paths": (1.1, 2.6, 1.2),
    "head": (0.9, 1.5, 1.0),
    "links": (1.9, 0.5, 1.1),
    "frame": (0.4, 1.9, 1.4),
    "headings": (2.0, 2.2, 1.3),
}
