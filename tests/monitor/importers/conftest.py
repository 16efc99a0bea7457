import pytest

from snapshots.tables import captures, pages


def shop(price):
    return f"<html><title>Shop</title><body><div class='product'><span class='price'>{price}</span></div>".encode()


@pytest.fixture
def stored(home):
    """A page's captures, oldest first, each with its body."""

    def read(name, place=home):
        with place.store.read() as db:
            found = captures.following(db, pages.named(db, name).id, None, 1000)
            return [(capture, captures.page_input(db, capture).body) for capture in found]

    return read


@pytest.fixture
def bodies(stored):
    return lambda name: [body for _, body in stored(name)]
