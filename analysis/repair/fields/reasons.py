"""Says in words why a candidate was chosen."""

from analysis.repair.elements.match_features import Evidence
from analysis.repair.fields.ranker import Weights

_MOST_REASONS = 4
_CLEAR = 0.6
# Where several pieces say the same, the words are given once.
_WORDS = {
    "same_values": "it holds the same text as before",
    "same_words_same_record": "it holds nearly the same text as before",
    "reads_old_page": "the new selector also reads the old page as the old one did",
    "new_head": "the rest of the old selector still works inside a new container",
    "edit": "a small edit to the old selector finds it",
    "same_finder": "the same elements now keep the value in another place",
    "role_only_prose": "it is the page's largest block of prose, as before",
    "role_subheading": "it is the headings inside the page's prose, as before",
    "role_headline": "it is the page's headline, as before",
    "role_lead": "it stands between the headline and the prose, as before",
    "role_after_headline": "it follows the headline, as before",
    "same_echo": "the page's metadata repeats it, as it did the old value",
    "same_term": "it has the same label or column heading",
    "same_rows": "it has one value in each row, in step with another field",
    "still_nested": "it stands to another field as it did",
    "same_shape": "its values have the same shape",
    "same_pattern": "its values have the same shape",
    "same_names": "it has similar names",
    "same_outer_names": "it has similar names",
    "named_in_selector": "it has similar names",
    "element_same_id": "it has the same id",
    "element_same_role": "it has the same role attribute",
    "element_same_word_before": "it follows the same word",
    "element_heading": "it is under the same heading",
    "located": "its element resembles the old one most, by its looks and its place",
    "passes_last_step": "it passes the last step of the old selector",
    "same_tags": "it has the same tag",
}


def reasons_for(evidence: Evidence, weights: Weights) -> list[str]:
    """The weightiest first."""
    worth = {name: _worth(name, weights) * evidence[name] for name in _WORDS if evidence.get(name, 0) >= _CLEAR}
    if "same_values" in worth:
        worth.pop("same_words_same_record", None)
    held = sorted((name for name in worth if worth[name] > 0), key=worth.__getitem__, reverse=True)
    return list(dict.fromkeys(_WORDS[name] for name in held))[:_MOST_REASONS]


def _worth(name: str, weights: Weights) -> float:
    """To keep a role is also to escape the cost of losing it."""
    what = name.partition("_")[2]
    return weights[name] - weights.get(f"lost_{what}", 0) - weights.get(f"other_{what}", 0)
