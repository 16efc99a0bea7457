"""Precision, recall and F of each scheme, beside the paper's two Naive Bayes baselines."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from math import log

from analysis.base.errors import InputError
from analysis.base.page_input import PageInput
from analysis.classes.classifier import SCHEMES, Model, learn
from analysis.classes.tokens import tokens_of

COLUMNS = ("scheme", "precision", "recall", "f", "note")
Classifier = Callable[[PageInput], bool]


def evaluate(
    positives: list[PageInput], negatives: list[PageInput], members: list[PageInput], others: list[PageInput]
) -> Iterator[dict[str, object]]:
    """As in the paper, the link schemes learn from the first positive sample only."""
    for name, with_patterns in (("naive-bayes", False), ("naive-bayes+", True)):
        yield _scored(name, _naive_bayes(positives, negatives, with_patterns), members, others)
    for scheme in SCHEMES:
        try:
            model = learn(scheme, positives[:1] if "lpm" in scheme else positives, negatives)
        except InputError:
            yield dict(zip(COLUMNS, (scheme, None, 0.0, 0.0, "the samples give no model"), strict=True))
        else:
            yield _scored(scheme, partial(_admits, model), members, others)


def _admits(model: Model, sample: PageInput) -> bool:
    return model.is_member(model.similarity(sample))


def _scored(name: str, admits: Classifier, members: list[PageInput], others: list[PageInput]) -> dict[str, object]:
    right, wrong = sum(map(admits, members)), sum(map(admits, others))
    precision = round(right / (right + wrong), 4) if right + wrong else None
    scores = precision, round(right / len(members), 4), round(2 * right / (right + wrong + len(members)), 4)
    return dict(zip(COLUMNS, (name, *scores, None), strict=True))


def _naive_bayes(positives: list[PageInput], negatives: list[PageInput], with_patterns: bool) -> Classifier:
    """Multinomial, with add-one smoothing. With patterns, a word in another place is another term."""

    def terms(sample: PageInput) -> list[tuple[str, str]]:
        strings = ((pattern if with_patterns else "", text) for pattern, text in tokens_of(sample) if text)
        return [(pattern, word) for pattern, text in strings for word in re.findall(r"\w+", text.lower())]

    yes, no = (Counter(term for sample in samples for term in terms(sample)) for samples in (positives, negatives))
    vocabulary = yes.keys() | no.keys()
    balance = log((no.total() + len(vocabulary) + 1) / (yes.total() + len(vocabulary) + 1))

    def admits(sample: PageInput) -> bool:
        evidence = sum(log((yes[term] + 1) / (no[term] + 1)) + balance for term in terms(sample) if term in vocabulary)
        return evidence + log(len(positives) / len(negatives)) > 0

    return admits
