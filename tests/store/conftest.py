import pytest

from dtcore.store import Store
from tests.trees import marked


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "models")


@pytest.fixture
def folder(store, tmp_path):
    """That of model "m", whose version n is `marked(n)`. Of 1, 2 and 3, the first is live."""
    for version in (1, 2, 3):
        store.publish(marked(version), "m")
    return tmp_path / "models" / "m"
