import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public tables (`data/`) and other learners' results (`reference/`)."""
    folder = os.environ.get("DTSERVE_SHARED")
    if not folder or not Path(folder, "data").is_dir():
        pytest.skip("needs the public tables; set DTSERVE_SHARED")
    return Path(folder)
