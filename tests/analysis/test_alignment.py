import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from analysis.diff.alignment import align
from tests.analysis.test_tree import tree
from tests.strategies import Box, box_trees, budget, tag_soup


def make_edit(kind, root, draw):
    places = [(box, parent) for box, parent in root.walk() if parent and (box.children or kind != "unwrapped")]
    assume(places)
    box, parent = draw(st.sampled_from(places))
    place = parent.children.index(box)
    if kind == "inserted":
        parent.children.insert(place, Box("div", "fresh", "new", [Box("span", "fresher", "newer")]))
    elif kind == "deleted":
        del parent.children[place]
    elif kind == "wrapped":
        end = draw(st.integers(place + 1, len(parent.children)))
        parent.children[place:end] = [Box("div", "fresh", "", parent.children[place:end])]
    elif kind == "unwrapped":
        parent.children[place : place + 1] = box.children
    elif kind == "renamed":
        box.tag = "article"
    elif kind == "relabelled":
        box.name = "fresh"
    elif kind == "moved":
        del parent.children[place]
        target = draw(st.sampled_from([other for other, _ in root.walk()]))
        target.children.insert(draw(st.integers(0, len(target.children))), box)


def edits(old, new):
    return [edit_group.edit for edit_group in align(tree(old), tree(new)).edit_groups]


@pytest.mark.parametrize("kind", ["inserted", "deleted", "wrapped", "unwrapped", "renamed", "relabelled", "moved"])
@budget(0.4)
@given(root=box_trees(), data=st.data())
def test_one_edit_comes_back_as_that_edit(kind, root, data):
    before = root.html()
    make_edit(kind, root, data.draw)
    assume(root.html() != before)
    assert [edit.kind for edit in edits(before, root.html())] == [kind]


@given(tag_soup(), tag_soup())
def test_the_mapping_is_one_to_one_on_any_two_trees(old, new):
    alignment = align(tree(old), tree(new))
    mapping = alignment.mapping
    for node in mapping.old.nodes:
        assert (partner := mapping.new_of(node)) is None or mapping.old_of(partner) is node
    assert mapping.matched == sum(bool(mapping.old_of(node)) for node in mapping.new.nodes)
    assert mapping.matched == sum(bool(mapping.new_of(node)) for node in mapping.old.nodes)
    assert alignment.edit_groups or mapping.old.root.form == mapping.new.root.form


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
    assert [edit_group.edit.kind for edit_group in alignment.edit_groups] == ["grew"]
    assert None not in alignment.mapping.forward
