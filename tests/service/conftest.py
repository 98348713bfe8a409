import pytest

from dtcore.store import Store
from dtserve import create_app
from tests import trees


@pytest.fixture
def store(tmp_path):
    """A store in `tmp_path` with version 1 of `loans`."""
    store = Store(tmp_path)
    store.publish(trees.loans(), "loans")
    return store


@pytest.fixture
def start(tmp_path):
    """Makes a fresh app on `tmp_path`, with any settings, and gives its test client."""
    return lambda **settings: create_app(store=tmp_path, **settings).test_client()


@pytest.fixture
def client(store, start):
    return start()
