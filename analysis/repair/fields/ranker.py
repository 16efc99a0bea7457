"""Turns the evidence on a wrapper's fields into each candidate's chance of being right."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import exp

from analysis.repair.elements.match_features import Evidence
from analysis.repair.fields.joint_features import JOINT_EVIDENCE, Footprint, joint_evidence

Weights = Mapping[str, float]
# A field is held against this many of the others at most, so that the work grows no faster than their number.
FELLOWS = 12


@dataclass(frozen=True)
class Options:
    """One field's candidates, in plain values. The first option is that none of them is right."""

    old: Footprint
    evidence: list[Evidence]
    footprints: list[Footprint | None]
    alike: list[list[int]]  # For each, the options that give the same values, itself among them.


@dataclass(frozen=True)
class Ranking:
    evidence: list[Evidence]  # With that from the other fields.
    chances: list[float]  # Of the option itself.
    pooled: list[float]  # That its values are right, whichever option gives them.


def rank(fields: list[Options], weights: Weights) -> list[Ranking]:
    """Each field is ranked alone, and then again beside the others' likeliest candidates."""
    alone = [_ranking(options, options.evidence, weights) for options in fields]
    leaders = [max(range(len(one.chances)), key=one.chances.__getitem__) for one in alone]
    rankings = []
    for place, options in enumerate(fields):
        others = [
            (fields[near].old, footprint, alone[near].pooled[leaders[near]])
            for near in range(max(place - FELLOWS // 2, 0), min(place + FELLOWS // 2 + 1, len(fields)))
            if fields[near] is not options and (footprint := fields[near].footprints[leaders[near]])
        ]
        evidence = [
            own | _beside(options.old, footprint, others) if footprint else own
            for own, footprint in zip(options.evidence, options.footprints, strict=True)
        ]
        rankings.append(_ranking(options, evidence, weights))
    return rankings


def _beside(old: Footprint, new: Footprint, others: list[tuple[Footprint, Footprint, float]]) -> Evidence:
    found = dict.fromkeys(JOINT_EVIDENCE, 0.0)
    for others_old, others_new, chance in others:
        for name, value in joint_evidence(old, new, others_old, others_new).items():
            found[name] = max(found[name], value * chance)
    return found


def _ranking(options: Options, evidence: list[Evidence], weights: Weights) -> Ranking:
    scores = [sum([weights[name] * value for name, value in pieces.items() if value]) for pieces in evidence]
    highest = max(scores)
    odds = [exp(score - highest) for score in scores]
    whole = sum(odds)
    chances = [one / whole for one in odds]
    return Ranking(evidence, chances, [sum(chances[other] for other in alike) for alike in options.alike])
