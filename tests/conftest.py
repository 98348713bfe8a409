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

# Whichever test opens an s3:// store, it reaches neither AWS nor an instance's metadata service.
os.environ.update(
    AWS_ENDPOINT_URL="http://127.0.0.1:1",
    AWS_ACCESS_KEY_ID="dummy",
    AWS_SECRET_ACCESS_KEY="dummy",
    AWS_EC2_METADATA_DISABLED="true",
)
os.environ.pop("AWS_ENDPOINT_URL_S3", None)


@pytest.fixture(scope="session")
def shared():
    """The folder of public tables (`data/`) and other learners' results (`reference/`)."""
    folder = os.environ.get("DTSERVE_SHARED")
    if not folder or not Path(folder, "data").is_dir():
        pytest.skip("needs the public tables; set DTSERVE_SHARED")
    return Path(folder)
