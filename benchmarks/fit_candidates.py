"""Fits candidate_weights.py to real selectors, and measures repairs on sites left out of the fit.

    python benchmarks/fit_candidates.py BREAKAGES_DIR RELOCATION_DIR [--write]

Each folder has a cases.csv, and CASE/old.html and CASE/new.html. The first has the columns case, site, group, selector
and fixed_selector. The second is as for fit_repair.py, and only its cases with a selector are used. The model is a
softmax over a field's candidates and "none". Each pair of pages is also used backwards, with all its names changed,
and with a field deleted.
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
from statistics import median
from time import process_time

import numpy as np
from lxml import etree, html

from analysis.extraction.document import Document
from analysis.extraction.selector import Selector
from analysis.repair.fields import candidate_weights
from analysis.repair.fields.joint_features import JOINT_EVIDENCE
from analysis.repair.fields.ranker import Options, rank
from analysis.repair.repairer import Query, Repairer, Search, Status

WEIGHTS_FILE = Path(candidate_weights.__file__)
FOLDS = 10
RIDGE = 0.6
# The labels hold mistakes. A case whose answer the fit finds this unlikely is believed half as much.
NOISE = 0.01
IMPORTANCE = {"real": 1.0, "backwards": 0.6, "element": 0.5, "renamed": 0.3, "deleted": 0.3}
# These may only count against a candidate, and the rest only for it: a fit that says otherwise has learned an accident.
AGAINST = re.compile(r"(other|lost|gained|only_some|ruled|misreads|current_lost|current_far)_.*|element_distance")
EITHER_WAY = re.compile(r"none.*|current|edit|by_role|role_.*")
USUAL_WORTH = 0.3
TOKEN = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W\u0e00-\u0e7f\u3040-\u9fff]+")


@dataclass
class Example:
    """One pair of pages, with all its fields."""

    site: str
    kind: str
    cases: list[dict]
    fields: list[Options]
    answers: list[list[int]]  # For each field, its right options.


def read(document, selector):
    """As a scraper that leaves out scripts would."""
    found = document.engine.run(selector.language, selector.query, document.engine.root)
    texts = (one if isinstance(one, str) else document.model.text_of(document.info(one), 10**7) for one in found)
    return " ".join(map(str, texts))


def agree(one, other):
    ours, theirs = Counter(TOKEN.findall(one)), Counter(TOKEN.findall(other))
    return one.split() == other.split() or 2 * (ours & theirs).total() >= 0.9 * (ours.total() + theirs.total()) > 0


def example(site, kind, old, new, questions):
    """Each question is a case, a selector, a test of a candidate, and whether "none" is right."""
    repairer, found = Repairer(old, new), Example(site, kind, [], [], [])
    for case, selector, is_right, is_gone in questions:
        if isinstance(search := repairer.search(Query(Selector.read(selector))), Search):
            right = [place for place, one in enumerate(search.candidates, 1) if is_right(one)]
            found.cases.append(case)
            found.fields.append(search.options)
            found.answers.append([0, *right] if is_gone or not right else right)
    return found


def giving(text):
    return lambda candidate: agree(" ".join(candidate.profile.values), text)


def garbled(text):
    return re.sub(r"[a-zA-Z]{2,}", lambda word: word[0][::-1] + "o", text)


def changed(body, change):
    document = Document(body, "parsel")
    change(document)
    return Document(html.tostring(document.engine.root, encoding="utf-8"), "parsel", "text/html; charset=utf-8")


def rename(document):
    for element in document.engine.root.iter("*"):
        for name in ("class", "id", "itemprop", "data-testid"):
            if element.get(name, "").isprintable() and element.get(name):
                element.set(name, garbled(element.get(name)))


def delete(selector):
    def change(document):
        for element in document.find(Selector.read(selector)):
            if element.getparent() is not None:
                element.tag = "deleted"
        etree.strip_elements(document.engine.root, "deleted", with_tail=False)

    return change


def from_breakage(job):
    folder, cases = job
    site, bodies = cases[0]["site"], [(folder / name).read_bytes() for name in ("old.html", "new.html")]
    old, new = (Document(body, "parsel") for body in bodies)
    forth = [(c, c["selector"], giving(read(new, Selector.read(c["fixed_selector"]))), False) for c in cases]
    back = [(c, c["fixed_selector"], giving(read(old, Selector.read(c["selector"]))), False) for c in cases]
    found = [example(site, "real", old, new, forth), example(site, "backwards", new, old, back)]
    found.append(example(site, "renamed", old, changed(bodies[1], rename), forth))
    case, selector, is_right, _ = random.Random(folder.name).choice(forth)
    without = delete(case["fixed_selector"])
    found.append(example(site, "deleted", old, changed(bodies[1], without), [(case, selector, is_right, True)]))
    # On most days, little else changes along with a field.
    same = (case, selector, giving(read(old, Selector.read(selector))), True)
    return [*found, example(site, "deleted", old, changed(bodies[0], delete(selector)), [same])]


def from_relocation(job):
    folder, cases = job
    old, new = (Document((folder / name).read_bytes(), "html5") for name in ("old.html", "new.html"))
    questions = []
    for case in cases:
        if case["selector"] and (expected := case["expected"] and new.elements(Selector.read(case["expected"]))):
            questions.append((case, case["selector"], lambda one, first=expected[0]: one.elements[0] is first, False))
    return [example(re.sub(r"(_\d+)?-\d{4}.*", "", folder.name), "element", old, new, questions)] if questions else []


def jobs(folder):
    cases = defaultdict(list)
    with (folder / "cases.csv").open(newline="", encoding="utf-8") as file:
        for case in csv.DictReader(file):
            cases[folder / case["case"]].append(case)
    return list(cases.items())


def load(breakages, relocation):
    with ProcessPoolExecutor() as pool:
        batches = [*pool.map(from_breakage, jobs(breakages)), *pool.map(from_relocation, jobs(relocation))]
    return [one for batch in batches for one in batch if one.fields]


def fit(examples):
    """First without the evidence from other fields, since that depends on the fit."""
    names = [
        *dict.fromkeys(n for one in examples for pieces in one.fields[0].evidence for n in pieces),
        *JOINT_EVIDENCE,
    ]
    alone = newton(names, examples, [field.evidence for one in examples for field in one.fields])
    return newton(names, examples, [ranking.evidence for one in examples for ranking in rank(one.fields, alone)])


def newton(names, examples, evidence):
    """Maximises the penalised log of the right options' whole chance. A weight keeps to its side of zero."""
    rows = np.array([[pieces.get(name, 0.0) for name in names] for options in evidence for pieces in options])
    sizes = list(map(len, evidence))
    starts, owner = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(sizes)), sizes)
    importance = np.array([IMPORTANCE[one.kind] for one in examples for _ in one.fields])
    is_right = np.zeros(len(rows))
    for start, answers in zip(starts, (answers for one in examples for answers in one.answers), strict=True):
        is_right[start + np.array(answers)] = 1
    signs = np.array([0 if EITHER_WAY.fullmatch(name) else -1 if AGAINST.fullmatch(name) else 1 for name in names])
    weights = prior = signs * USUAL_WORTH
    ridge = np.where(np.array(names) == "none", 0.01, RIDGE)
    for step in range(22):
        scores = rows @ weights
        odds = np.exp(scores - np.maximum.reduceat(scores, starts)[owner]) + 1e-30
        chances = odds / np.add.reduceat(odds, starts)[owner]
        right = np.add.reduceat(chances * is_right, starts)
        belief = (importance * (right / (right + NOISE) if step > 10 else 1))[owner]
        gradient = (belief * chances * (is_right / right[owner] - 1)) @ rows - 2 * ridge * (weights - prior)
        free = (signs == 0) | (signs * weights > 1e-9) | (signs * gradient > 0)
        means = np.add.reduceat(rows * chances[:, None], starts)
        spread = ((rows - means[owner]) * np.sqrt(chances * belief)[:, None])[:, free]
        move = np.zeros(len(names))
        move[free] = np.linalg.solve(spread.T @ spread + 2 * np.diag(ridge[free]), gradient[free])
        weights = weights + move * min(1, 0.15 + step / 8)
        weights = np.where(signs == 0, weights, signs * np.maximum(signs * weights, 0))
    return dict(zip(names, weights.tolist(), strict=True))


def fold_of(site):
    return zlib.crc32(site.encode()) % FOLDS


def calibration(examples, folds):
    """A logistic fit of being right to the log odds of each broken field's likeliest values."""
    points = []
    for one in (one for one in examples if one.kind in ("real", "backwards")):
        for case, answers, ranking in zip(
            one.cases, one.answers, rank(one.fields, folds[fold_of(one.site)]), strict=True
        ):
            if case["group"] != "works" and len(ranking.pooled) > 1:
                best = max(range(1, len(ranking.pooled)), key=ranking.pooled.__getitem__)
                chance = min(max(ranking.pooled[best], 0.001), 0.999)
                points.append((np.log(chance / (1 - chance)), 1, best in answers))
    rows, right, fitted = np.array(points)[:, :2], np.array(points)[:, 2], np.zeros(2)
    for _ in range(20):
        chances = 1 / (1 + np.exp(-rows @ fitted))
        fitted += np.linalg.solve((rows.T * chances * (1 - chances)) @ rows, rows.T @ (right - chances))
    return tuple(round(value, 2) for value in fitted.tolist())


def outcomes(job):
    """Of the whole repair, with its selectors written and run."""
    (folder, cases), weights, candidate_weights.CALIBRATION = job
    began = process_time()
    old, new = (Document((folder / name).read_bytes(), "parsel") for name in ("old.html", "new.html"))
    repairs = list(Repairer(old, new, weights).repair_all([Query(Selector.read(case["selector"])) for case in cases]))
    seconds, found = process_time() - began, []
    for case, repair in zip(cases, repairs, strict=True):
        if case["group"] == "works":
            is_right = repair.status is Status.OK
        else:
            wanted = read(new, Selector.read(case["fixed_selector"]))
            is_right = repair.selector is not None and agree(read(new, repair.selector), wanted)
        outcome = "right" if is_right else "declined" if repair.status in (Status.GONE, Status.UNSURE) else "wrong"
        found.append((case, outcome, repair.chosen and repair.chosen.confidence))
    return seconds, found


def report(breakages, folds, calibrated):
    with ProcessPoolExecutor() as pool:
        held_out = [(job, folds[fold_of(job[1][0]["site"])], calibrated) for job in jobs(breakages)]
        seconds, batches = zip(*pool.map(outcomes, held_out), strict=True)
    tally = defaultdict(Counter)
    for case, outcome, confidence in (one for batch in batches for one in batch):
        tally["working" if case["group"] == "works" else "broken"][outcome] += 1
        tally[f"{case['group']}, same record: {case['same_record']}"][outcome] += 1
        if confidence:
            tally[f"confidence from {min(int(confidence * 10), 9) / 10}"][outcome] += 1
    print(f"Each site left out of the fit, in {FOLDS} folds. A pair takes a median of {median(seconds):.3f} s of CPU.")
    for group, counts in sorted(tally.items()):
        print(f"  {group}: {counts['right']}/{counts.total()} right, {counts['wrong']} wrong")


def write(weights, calibrated):
    heading = '"""What each piece of evidence is worth, in log odds. Written by benchmarks/fit_candidates.py."""\n\n'
    lines = "".join(f'    "{name}": {round(weight, 2) + 0.0:.2f},\n' for name, weight in weights.items())
    note = "# The slope and shift that turn the ranker's log odds into a confidence.\n"
    WEIGHTS_FILE.write_text(f"{heading}{note}CALIBRATION = {calibrated}\nWEIGHTS = {{\n{lines}}}\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("breakages", type=Path)
    parser.add_argument("relocation", type=Path)
    parser.add_argument("--write", action="store_true", help="rewrite the weights, fitted to every site")
    arguments = parser.parse_args()
    examples = load(arguments.breakages, arguments.relocation)
    folds = [fit([one for one in examples if fold_of(one.site) != fold]) for fold in range(FOLDS)]
    calibrated = calibration(examples, folds)
    report(arguments.breakages, folds, calibrated)
    if arguments.write:
        write(fit(examples), calibrated)


if __name__ == "__main__":
    main()
