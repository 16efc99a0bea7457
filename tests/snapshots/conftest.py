import pytest


@pytest.fixture
def db(store):
    with store.write() as connection:
        yield connection
