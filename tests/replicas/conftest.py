import pytest

from dtcore.store import Store
from tests.relay import relay
from tests.s3 import bucket, seaweed
from tests.trees import marked

__all__ = ["bucket", "relay", "seaweed"]


@pytest.fixture
def store(bucket):
    """Versions 1 to 3 of `m`, each marked with its number. Version 2 is live, after 1."""
    store = Store(str(bucket))
    for mark in (1, 2, 3):
        store.publish(marked(mark), "m", promote=mark < 3)
    return store
