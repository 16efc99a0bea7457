import random
from dataclasses import dataclass, field

import pytest

from analysis.diff.alignment import align
from tests.analysis.test_tree import soup, tree

STEMS = ("shop", "news", "side", "main", "hero", "card", "menu", "data")
WORDS = [a + b for a in STEMS for b in ("box", "area", "pane", "item", "zone", "unit", "part", "line")]


@dataclass(eq=False)
class Box:
    tag: str
    name: str
    text: str
    children: list = field(default_factory=list)

    def html(self):
        inside = "".join(child.html() for child in self.children)
        return f'<{self.tag} class="{self.name}">{self.text}{inside}</{self.tag}>'

    def walk(self, parent=None):
        yield self, parent
        for child in self.children:
            yield from child.walk(self)


def random_page(rng):
    boxes = [Box("main", "page", "")]
    for number, word in enumerate(rng.sample(WORDS, rng.randint(4, 50))):
        boxes.append(Box(rng.choice(["div", "section", "span"]), word, f"text {number}"))
        rng.choice(boxes[:-1]).children.append(boxes[-1])
    return boxes[0]


def make_edit(kind, root, rng):
    """False where the page has no place for it."""
    box, parent = rng.choice(list(root.walk())[1:])
    place = parent.children.index(box)
    if kind == "inserted":
        parent.children.insert(place, Box("div", "fresh", "new", [Box("span", "fresher", "newer")]))
    elif kind == "deleted":
        del parent.children[place]
    elif kind == "wrapped":
        end = rng.randint(place + 1, len(parent.children))
        parent.children[place:end] = [Box("div", "fresh", "", parent.children[place:end])]
    elif kind == "unwrapped":
        parent.children[place : place + 1] = box.children
        return bool(box.children)
    elif kind == "renamed":
        box.tag = "article"
    elif kind == "relabelled":
        box.name = "fresh"
    elif kind == "moved":
        del parent.children[place]
        target = rng.choice([other for other, _ in root.walk()])
        target.children.insert(rng.randint(0, len(target.children)), box)
    return True


def edits(old, new):
    return [telling.edit for telling in align(tree(old), tree(new)).tellings]


@pytest.mark.parametrize("kind", ["inserted", "deleted", "wrapped", "unwrapped", "renamed", "relabelled", "moved"])
def test_one_edit_comes_back_as_that_edit(kind):
    tried = 0
    for seed in range(150):
        rng = random.Random(seed)
        root = random_page(rng)
        before = root.html()
        if make_edit(kind, root, rng) and root.html() != before:
            tried += 1
            assert [edit.kind for edit in edits(before, root.html())] == [kind], seed
    assert tried > 50


def test_the_mapping_is_one_to_one_on_any_two_trees():
    for seed in range(300):
        rng = random.Random(seed)
        alignment = align(tree(soup(rng)), tree(soup(rng)))
        mapping = alignment.mapping
        for node in mapping.old.nodes:
            assert (partner := mapping.new_of(node)) is None or mapping.old_of(partner) is node
        assert mapping.matched == sum(bool(mapping.old_of(node)) for node in mapping.new.nodes)
        assert mapping.matched == sum(bool(mapping.new_of(node)) for node in mapping.old.nodes)
        assert alignment.tellings or mapping.old.root.form == mapping.new.root.form


ITEM = "<li class=review><p>Good</p></li>"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("<main><p>a</main>", "<div class=layout><main><p>a</main></div>", "`main` was wrapped in a new `div.layout`"),
        ("<div><p>a<ul></ul></div>", "<div><div><p>a<ul></ul></div></div>", "was wrapped in a new `div`"),
        (f"<ul class=reviews>{ITEM * 2}</ul>", f"<ul class=reviews>{ITEM * 5}</ul>", "`ul.reviews` gained 3 items"),
        (f"<ul class=reviews>{ITEM * 5}</ul>", "<ul class=reviews></ul>", "`ul.reviews` lost 5 items"),
        (
            "<table><tr><td><nav><a>x</a></nav><td>y</table>",
            "<nav><a>x</a></nav><table><tr><td><td>y</table>",
            "`nav` moved out of `table` into `body`",
        ),
        (
            "<div class=one><p class=two><a class=three><span class=four>",
            "<div class=uno><p class=dos><a class=tres><span class=cuatro>",
            "every class was renamed",
        ),
        (f"<ul>{ITEM * 9}</ul>", f"<ul>{ITEM.replace('<p>', '<a></a><p>') * 9}</ul>", "(in 9 places)"),
    ],
)
def test_it_says_what_a_person_would(old, new, said):
    (edit,) = edits(old, new)
    assert said in edit.description


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("css-1x2y3z", "css-9qklz9"),
        ("sc-bdVaJa kTDkQd", "sc-htpNat RjPuVb"),
        ("Card_title__3xK9a", "Card_title__zY5Ca"),
        ("post post-123 tag-cats", "post post-456 tag-dogs"),
        ("x1n2onr6 x1ja2u2z", "x78zum5 xdt5ytf"),
        ("tab active", "tab"),
    ],
)
def test_generated_and_passing_names_are_noise(old, new):
    assert edits(f'<div class="{old}" id=ember12>a</div>', f'<div class="{new}" id=ember345>a</div>') == []


def test_a_row_in_a_long_table_is_one_edit_with_all_else_matched():
    rows = [f"<tr><td>{number}<td><a>x</a>" for number in range(5000)]
    alignment = align(tree("<table>" + "".join(rows)), tree("<table>" + "".join([*rows[:99], "<tr><td>", *rows[99:]])))
    assert [telling.edit.kind for telling in alignment.tellings] == ["grew"]
    assert None not in alignment.mapping.forward
