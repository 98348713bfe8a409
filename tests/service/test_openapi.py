import os
import re
import subprocess
import sys
from urllib.parse import urljoin

import pytest
import schemathesis
from jsonschema import Draft202012Validator

from dtserve.openapi.operations import OPERATIONS
from tests import trees
from tests.server import BIN, serve

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
]
# Some requests name a model that is there, and so get further than a 404.
CONFIG = """
[dictionaries.names]
values = ["loans"]
[parameters]
"path.name" = { dictionary = "names", probability = 0.8 }
"""


def test_the_document_is_valid_and_describes_every_view(client):
    schemathesis.openapi.from_dict(client.get("/openapi.json").json).validate()
    assert client.application.view_functions.keys() == OPERATIONS.keys()


def test_every_key_of_every_answer_is_described(store, start):
    bodies = {}
    for seed in range(12):
        tree = trees.random_tree(seed)
        store.publish(tree, f"m{seed}")
        bodies[f"m{seed}"] = trees.as_rows(tree, trees.random_values(tree, 15))
    client = start()
    components = client.get("/openapi.json").json["components"]
    for schema in components["schemas"].values():
        schema["additionalProperties"] = False

    def check(response, name):
        schema = {"$ref": f"#/components/schemas/{name}", "components": components}
        Draft202012Validator(schema).validate(response.json)

    check(client.get("/models"), "Models")
    for name, rows in bodies.items():
        url = f"/models/{name}"
        check(client.get(url), "Model")
        check(client.get(f"{url}/tree"), "ModelFile")
        check(client.post(f"{url}/predict", json={"features": rows[0]}), "Prediction")
        check(client.post(f"{url}/predict", json={"instances": [{}]}), "Refusal")
        batch = {"instances": [*rows, {}], "partial": True}
        check(client.post(f"{url}/predict", json=batch), "Predictions")


def test_the_page_needs_no_other_host(client):
    links = re.findall(r'(?:href|src)="(?!data:)([^"]+)"', client.get("/docs").text)
    assert [client.get(f"/{link}").status_code for link in links] == [200, 200]
    assert client.get("/docs/..").status_code == 404


def test_starting_does_not_build_the_document(store, tmp_path):
    code = "import sys, dtserve; dtserve.create_app(store='.'); assert 'apispec' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_generated_requests_get_the_described_answers(store, tmp_path, tmp_path_factory):
    """For a longer run, set FUZZ_EXAMPLES."""
    store.publish(trees.loans(40_000.0), "loans")
    folder = tmp_path_factory.mktemp("schemathesis")
    (folder / "schemathesis.toml").write_text(CONFIG)
    with serve(tmp_path, env={"DTSERVE_ADMIN_TOKEN": "sesame"}) as server:
        options = {
            "checks": ",".join(CHECKS),
            "header": "Authorization: Bearer sesame",
            "phases": "examples,fuzzing",
            "max-examples": os.environ.get("FUZZ_EXAMPLES", "10"),
            "seed": "1",
            "suppress-health-check": "all",
        }
        run = subprocess.run(
            [BIN / "schemathesis", "run", f"{server.url}/openapi.json"]
            + [f"--{name}={value}" for name, value in options.items()],
            cwd=folder,
            env=os.environ | {"no_proxy": "127.0.0.1"},
            capture_output=True,
            text=True,
        )
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize("base", ["https://example.test/", "https://example.test/risk/api/"])
def test_the_server_is_wherever_the_document_is(client, base):
    [server] = client.get("/openapi.json").json["servers"]
    assert urljoin(f"{base}openapi.json", server["url"]) == base
