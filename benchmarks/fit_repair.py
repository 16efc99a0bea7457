"""Fits match_weights.py to labelled page pairs, and measures the fit on sites that it has not seen.

    python benchmarks/fit_repair.py CASES.csv PAIRS_DIR [--write]

CASES.csv has the columns case, group, element, expected and selector; PAIRS_DIR has CASE/old.html and CASE/new.html.
The model is a softmax over an element's candidates and "gone". Each labelled case also yields made-up ones, in which
the element is deleted, renamed, rewritten or has a decoy.
"""

import argparse
import csv
import random
import re
import zlib
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from analysis.dom.html_parser import Element, Text, parse
from analysis.extraction.document import Document
from analysis.extraction.selector import Selector
from analysis.repair.elements.locator import options, stands_out
from analysis.repair.elements.match_features import Pair, chain_of

WEIGHTS_FILE = Path(__file__).parents[1] / "analysis" / "repair" / "elements" / "match_weights.py"
MARK = "data-sought"
FOLDS = 5
RIDGE = 1.0
# The labels hold mistakes. A case whose answer the fit finds this unlikely is believed half as much.
NOISE = 0.03
# What a piece of evidence is taken to be worth until the cases say otherwise.
USUAL_WORTH = 0.5
PRIOR_OF_GONE = 12.0
# Some labels call an element gone that is only hidden, which would otherwise teach that an id means nothing.
FLOORS = {"same_id": 1.5, "classes": 0.8, "rare_class": 0.5, "name_words": 0.5, "same_link": 0.5, "same_text": 0.5}
# Real breakages are few, and are what matters most.
IMPORTANCE = {"broke": 3.0, "moved": 1.0, "in-place": 0.6, "gone": 1.2}
MADE_UP = 0.15
# These may only count against a candidate, and the rest only for it: a fit that says otherwise has learned an accident.
AGAINST = re.compile(r"other.*|text_is_anothers|own_text_elsewhere|text_lost_or_gained|paired_with_.*|distance")


@dataclass
class Example:
    site: str
    group: str
    evidence: np.ndarray  # A row for each candidate. The first is for "gone".
    places: list[int]  # Equal for the candidates that form one chain.
    answer: int | None  # None where the right element is not among the candidates.


def evidence_names():
    page = Document(b"<p>a", "html5")
    found = options(Pair(page, page), page.model.elements[-1], ())
    return list(dict.fromkeys(name for pieces in found.values() for name in pieces))


NAMES = evidence_names()


def example(site, group, pair, old, expected, selected=()):
    found = options(pair, old, selected)
    elements = list(found)
    places = [chain_of(element)[0].index if element else -1 for element in elements]
    evidence = np.array([[pieces.get(name, 0.0) for name in NAMES] for pieces in found.values()])
    return Example(site, group, evidence, places, elements.index(expected) if expected in elements else None)


def first(document, path):
    return next(iter(document.elements(Selector.read(path))), None) if path else None


def garbled(text):
    return re.sub(r"[a-zA-Z]{2,}", lambda word: word[0][::-1] + "o", text)


def like(element):
    """It and its counterparts in the other items of its list."""
    steps = [element, *element.ancestors][:5]
    path = "/".join(step.tag for step in reversed(steps) if isinstance(step, Element))
    top = next(step for step in reversed(steps) if isinstance(step, Element))
    found = top.xpath("self::" + path) if re.fullmatch(r"[\w/]+", path) else [element]
    return [other for other in found if other.attr("class") == element.attr("class")]


def rename(elements):
    for element in elements:
        for name in ("class", "id", "itemprop"):
            if element.attr(name):
                element.attrs[name] = garbled(element.attr(name))


def rewrite(element, rng):
    for node in list(element.descendants):
        if isinstance(node, Text):
            text = re.sub(r"\d", lambda _: str(rng.randint(1, 9)), node.data)
            node.replace_with(Text(text if text != node.data and len(text) < 20 else garbled(text)))


def mutate(kind, root, target, rng):
    if kind == "deleted":
        for element in like(target):
            element.extract()
    elif kind == "all renamed":
        rename(root.iter_elements())
    elif kind == "renamed and rewritten":
        for element in like(target):
            rename([element])
            rewrite(element, rng)
    elif kind == "decoy":
        others = [other for other in root.select("body span, body p, body div, body li") if other.text.strip()]
        decoy = rng.choice([other for other in others if not other.select("*") and other != target] or [target])
        decoy.attrs["class"] = target.attr("class") or ""
        target.attrs["class"] = garbled(target.attr("class") or "")
        return decoy
    return None


def made_up(case, site, old, old_element, body, path, rng):
    for kind in ("deleted", "all renamed", "renamed and rewritten", "decoy"):
        root = parse(body)
        target = root.xpath(path)[0]
        is_field = 0 < len(target.text.strip()) < 300 and (target.attr("class") or target.attr("id"))
        if kind in ("renamed and rewritten", "decoy") and not is_field:
            continue
        target.attrs[MARK] = "target"
        if (decoy := mutate(kind, root, target, rng)) is not None and decoy != target:
            decoy.attrs[MARK] = "decoy"
        new = Document(root.serialize().encode(), "html5", "text/html; charset=utf-8")
        expected, selected = (first(new, f"[{MARK}={which}]") for which in ("target", "decoy"))
        if expected or kind == "deleted":
            yield example(site, kind, Pair(old, new), old_element, expected, [selected] if selected else [])


def examples_of(job):
    folder, cases = job
    rng = random.Random(folder.name)
    site = re.sub(r"(_\d+)?-\d{4}.*", "", folder.name)
    bodies = [(folder / name).read_bytes() for name in ("old.html", "new.html")]
    old, new = (Document(body, "html5") for body in bodies)
    forth, back, found = Pair(old, new), Pair(new, old), []
    for case in cases:
        source, expected = first(old, case["element"]), first(new, case["expected"])
        found.append(example(site, case["group"], forth, source, expected))
        if case["selector"] and case["group"] != "broke":
            found.append(
                example(site, "selector", forth, source, expected, new.elements(Selector.read(case["selector"])))
            )
        if expected and case["group"] != "in-place":
            found.append(example(site, "backwards", back, expected, source))
    kept = [case for case in cases if case["expected"]]
    for case in rng.sample(kept, min(len(kept), 1 + len(kept) // 5)):
        # Half are made from the old page itself: on most days, little else changes along with a field.
        body, path = rng.choice([(bodies[0], case["element"]), (bodies[1], case["expected"])])
        found += made_up(case, site, old, first(old, case["element"]), body, path, rng)
    return found


def fit(examples):
    """Newton's method on the penalised log likelihood. A weight that would pass its floor is held there."""
    examples = [one for one in examples if one.response is not None]
    rows, sizes = np.vstack([one.evidence for one in examples]), [len(one.evidence) for one in examples]
    starts, owner = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(examples)), sizes)
    importance = np.array([IMPORTANCE.get(one.group, MADE_UP) for one in examples])
    chosen = starts + [one.response for one in examples]
    signs = np.array([0 if name.startswith("gone") else -1 if AGAINST.fullmatch(name) else 1 for name in NAMES])
    floors = np.array([FLOORS.get(name, 0.0) for name in NAMES])
    prior = np.where(np.array(NAMES) == "gone", PRIOR_OF_GONE, signs * np.maximum(floors, USUAL_WORTH))
    weights = prior.copy()
    for step in range(24):
        scores = rows @ weights
        odds = np.exp(scores - np.maximum.reduceat(scores, starts)[owner])
        chances = odds / np.add.reduceat(odds, starts)[owner]
        means = np.add.reduceat(rows * chances[:, None], starts)
        belief = importance * (chances[chosen] / (chances[chosen] + NOISE) if step > 10 else 1)
        gradient = belief @ (rows[chosen] - means) - 2 * RIDGE * (weights - prior)
        free = (signs == 0) | (signs * weights > floors + 1e-9) | (signs * gradient > 0)
        spread = ((rows - means[owner]) * np.sqrt(chances * belief[owner])[:, None])[:, free]
        move = np.linalg.solve(spread.T @ spread + 2 * RIDGE * np.eye(free.sum()), gradient[free])
        weights[free] += move * min(0.7, 0.1 + step / 8)
        weights = np.where(signs == 0, weights, signs * np.maximum(signs * weights, floors))
    return weights


def outcome(one, weights):
    odds = np.exp((scores := one.evidence @ weights) - scores.max())
    chances, places = odds / odds.sum(), Counter()
    for chance, place in zip(chances[1:], one.places[1:], strict=True):
        places[place] += chance
    (best, first), (_, second), *_ = [*places.most_common(2), (None, 0), (None, 0)]
    chosen = np.argmax(chances * (np.array(one.places) == best)) if stands_out(first, second, chances[0]) else 0
    return "right" if chosen == one.response else "wrong" if chosen else "silent"


def load(cases_file, pairs):
    cases = defaultdict(list)
    with cases_file.open(newline="") as file:
        for case in csv.DictReader(file):
            cases[pairs / case["case"]].append(case)
    with ProcessPoolExecutor() as pool:
        return [one for found in pool.map(examples_of, cases.items()) for one in found]


def report(examples, write):
    tally = defaultdict(Counter)
    for fold in range(FOLDS):
        held = {one.site for one in examples if zlib.crc32(one.site.encode()) % FOLDS == fold}
        weights = fit([one for one in examples if one.site not in held])
        for one in examples:
            if one.site in held:
                tally[one.group][outcome(one, weights)] += 1
    print(f"Each site held out of the fit, in {FOLDS} folds:")
    for group, counts in sorted(tally.items()):
        unfound = sum(one.response is None for one in examples if one.group == group)
        print(
            f"  {group}: {counts['right']}/{counts.total()} right, {counts['wrong']} wrong ({unfound} not a candidate)"
        )
    if write:
        lines = [f'    "{name}": {weight:.2f},\n' for name, weight in zip(NAMES, fit(examples), strict=True)]
        heading = '"""What each piece of evidence is worth, in log odds. Written by benchmarks/fit_repair.py."""\n\n'
        WEIGHTS_FILE.write_text(f"{heading}WEIGHTS = {{\n{''.join(lines)}}}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--write", action="store_true", help="rewrite the weights, fitted to every site")
    arguments = parser.parse_args()
    report(load(arguments.cases, arguments.pairs), arguments.write)
