"""A page class learned from samples: by one of the paper's four schemes, or by ours."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from analysis.base.errors import InputError
from analysis.base.page_input import PageInput
from analysis.classes.auto_scheme import Family, difference, learn_families
from analysis.classes.page_features import features_of
from analysis.classes.tokens import link_patterns, string_patterns, template_tokens, tokens_of

Scheme = Literal["lpm", "alpm", "tpm", "atpm", "auto"]
SCHEMES: tuple[Scheme, ...] = get_args(Scheme)
THRESHOLD = 0.75
_FORMAT = 1
_NEAREST_EDGE = 0.1


@dataclass(frozen=True)
class Model:
    scheme: Scheme
    patterns: frozenset[str] = frozenset()
    excluded: frozenset[str] = frozenset()  # For ALPM, the negatives' link patterns.
    families: dict[str, Family] = field(default_factory=dict)
    edge: float = 1.0  # For `auto`, the difference at which the class ends.

    def similarity(self, page_input: PageInput) -> float:
        """From 0 to 1."""
        if self.scheme == "auto":
            return float(THRESHOLD ** (difference(self.families, features_of(page_input)) / self.edge))
        if self.scheme in ("tpm", "atpm"):
            return len(self.patterns & string_patterns(tokens_of(page_input))) / len(self.patterns)
        links = link_patterns(tokens_of(page_input)) - self.excluded
        return len(links & self.patterns) / len(links | self.patterns)

    def is_member(self, similarity: float) -> bool:
        return similarity > THRESHOLD

    def dumps(self) -> str:
        """The text of a model file."""
        stored = {
            "format": _FORMAT,
            "scheme": self.scheme,
            "patterns": sorted(self.patterns),
            "excluded": sorted(self.excluded),
            "families": {name: _stored_family(family) for name, family in self.families.items()},
            "edge": self.edge,
        }
        return json.dumps(stored, indent=1) + "\n"

    @classmethod
    def loads(cls, text: str, source: object) -> "Model":
        try:
            data = json.loads(text)
            if data["format"] > _FORMAT:
                raise InputError(f"{source} was written by a newer domdrift. Upgrade, or learn the class again.")
            families = {name: _read_family(kept) for name, kept in data["families"].items()}
            model = cls(
                data["scheme"],
                frozenset(data["patterns"]),
                frozenset(data["excluded"]),
                families,
                max(data["edge"], _NEAREST_EDGE),
            )
            if model.scheme in SCHEMES and (model.families if model.scheme == "auto" else model.patterns):
                return model
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            pass
        raise InputError(f"{source} is not a class's model. Make one with `domdrift classes learn`.")


def _stored_family(family: Family) -> dict[str, Any]:
    return {
        "core": sorted(family.core),
        "seen": sorted(family.seen),
        "shared": sorted(family.shared),
        "usually_missing": family.usually_missing,
        "usually_novel": family.usually_novel,
    }


def _read_family(kept: dict[str, Any]) -> Family:
    core, seen, shared = frozenset(kept["core"]), frozenset(kept["seen"]), frozenset(kept["shared"])
    return Family(core, seen, shared, abs(kept["usually_missing"]), abs(kept["usually_novel"]))


def learn(scheme: Scheme, positives: list[PageInput], negatives: list[PageInput]) -> Model:
    if not positives or (scheme in ("atpm", "alpm") and not negatives):
        raise InputError(
            f"{scheme} needs a {'negative' if positives else 'positive'} sample. The home page is a good negative."
        )
    if scheme == "auto":
        families = learn_families(
            *([features_of(page_input) for page_input in samples] for samples in (positives, negatives))
        )
        nearest = min((difference(families, features_of(page_input)) for page_input in negatives), default=2)
        # It stops short of every negative, unless that is so like the positives as to be a mistake.
        model = Model(scheme, families=families, edge=min(max(0.9 * nearest, _NEAREST_EDGE), 1.0))
    else:
        own, others = ([tokens_of(page_input) for page_input in samples] for samples in (positives, negatives))
        if scheme in ("tpm", "atpm"):
            common = template_tokens(own + others) if scheme == "atpm" else set()
            model = Model(scheme, frozenset(string_patterns(template_tokens(own) - common)))
        else:
            excluded = frozenset().union(*map(link_patterns, others if scheme == "alpm" else ()))
            model = Model(scheme, frozenset(set.intersection(*map(link_patterns, own)) - excluded), excluded)
    if not model.patterns and not any(family.core for family in model.families.values()):
        raise InputError(f"The samples have nothing in common that {scheme} can use. Try others, or another scheme.")
    return model
