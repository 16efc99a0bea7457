"""Fits analysis/classes/class_weights.py, and measures the `auto` scheme on sites that it has not seen, and the groups.

    python benchmarks/fit_classes.py SITES_DIR [--write]

SITES_DIR has SITE/home.html and SITE/CLASS/*.html. Every class is learned three times, each from four of its pages.
"""

import random
import sys
from pathlib import Path
from statistics import fmean

import numpy as np

from analysis.base.page_input import PageInput
from analysis.classes.auto_scheme import learn_families
from analysis.classes.class_weights import WEIGHTS
from analysis.classes.page_features import features_of
from analysis.classes.template_groups import group_by_template, profile_of_input

WEIGHTS_FILE = Path(__file__).parents[1] / "analysis" / "classes" / "class_weights.py"
RIDGE, USUAL_WEIGHT = 6, 1.5


def trials(site, samples):
    """For each, the signs of every other page of the site, and which of those are of the class."""
    pages = {file: features_of(PageInput(file.read_bytes())) for file in sorted(site.glob("*/*.html"))}
    home = features_of(PageInput((site / "home.html").read_bytes()))
    for folder in sorted({file.parent for file in pages}):
        for seed in range(3):
            chosen = random.Random(seed).sample([file for file in pages if file.parent == folder], samples)
            families, tested = (
                learn_families([pages[file] for file in chosen], [home]),
                [f for f in pages if f not in chosen],
            )
            signs = [
                [
                    families[name].signs(pages[file].get(name, frozenset())) if name in families else (0, 0, 0)
                    for name in WEIGHTS
                ]
                for file in tested
            ]
            yield (
                np.c_[np.ones(len(tested)), -np.reshape(signs, (len(tested), -1))],
                np.array([f.parent == folder for f in tested]),
            )


def fit(found):
    """Logistic regression, with no weight below zero. The first is the limit."""
    rows, members = np.vstack([rows for rows, _ in found]), np.concatenate([members for _, members in found])
    importance, weights = np.where(members, 1.5, 1.0), np.full(rows.shape[1], USUAL_WEIGHT)
    for _ in range(50):
        chances = 1 / (1 + np.exp(-rows @ weights))
        gradient = rows.T @ (importance * (members - chances)) - RIDGE * np.r_[0, weights[1:] - USUAL_WEIGHT]
        free = (weights > 0) | (gradient > 0)
        curvature = (rows[:, free].T * (importance * chances * (1 - chances))) @ rows[:, free] + RIDGE * np.eye(
            free.sum()
        )
        weights[free] = np.maximum(weights[free] + np.linalg.solve(curvature, gradient[free]) / 2, 0)
    return weights


def f_measure(chosen, members):
    return 2 * (chosen & members).sum() / (chosen.sum() + members.sum())


def grouping_quality(site):
    """The mean over its pages of the best F1 between the page's class and any group."""
    files = sorted(site.glob("*/*.html"))
    random.Random(0).shuffle(files)
    groups = group_by_template((file, profile_of_input(PageInput(file.read_bytes()))) for file in files)
    found = [np.isin(files, [file for file, _ in group.members]) for group in groups]
    best = {
        folder: max(f_measure(chosen, np.array([f.parent == folder for f in files])) for chosen in found)
        for folder in {file.parent for file in files}
    }
    return fmean(best[file.parent] for file in files)


if __name__ == "__main__":
    sites = sorted(Path(sys.argv[1]).iterdir())
    by_site = {site: list(trials(site, 4)) for site in sites}
    unseen = {site: fit([one for other in sites if other != site for one in by_site[other]]) for site in sites}
    for samples in (4, 1):
        scores = [
            f_measure(rows @ unseen[site] > 0, members) for site in sites for rows, members in trials(site, samples)
        ]
        print(f"auto from {samples} of a class's pages, each site held out of the fit: mean F {fmean(scores):.3f}")
    print(f"template groups: mean F1 {fmean(map(grouping_quality, sites)):.3f}")
    if "--write" in sys.argv:
        limit, *rest = (round(float(weight), 1) for weight in fit([one for found in by_site.values() for one in found]))
        lines = "".join(f'    "{name}": {tuple(rest[3 * n : 3 * n + 3])},\n' for n, name in enumerate(WEIGHTS))
        heading = (
            '"""For each family of features, the worth of its three signs. Written by benchmarks/fit_classes.py."""\n\n'
        )
        WEIGHTS_FILE.write_text(f"{heading}LIMIT = {limit}\nWEIGHTS = {{\n{lines}}}\n")
