import pytest

from dtcore.store import Store
from tests.relay import relay
from tests.s3 import bucket, seaweed
from tests.trees import marked

__all__ = ["bucket", "relay", "seaweed"]


@pytest.fixture(params=["local", "s3"])
def root(request, tmp_path):
    return request.getfixturevalue("bucket") if request.param == "s3" else tmp_path / "models"


@pytest.fixture
def store(root):
    return Store(str(root))


@pytest.fixture
def folder(store, root):
    """That of model "m", whose version n is `marked(n)`. Of 1, 2 and 3, the first is live."""
    for version in (1, 2, 3):
        store.publish(marked(version), "m")
    return root / "m"
