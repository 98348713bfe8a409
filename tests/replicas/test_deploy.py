"""The files in service/deploy are valid and fit the service. No container is started."""

import json
import subprocess
from dataclasses import fields
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from dtserve import create_app
from dtserve.auth import ADMIN_TOKEN, API_TOKEN
from dtserve.settings import Settings
from tests.s3 import program

DEPLOY = Path(__file__).parents[2] / "service/deploy"
VARIABLES = {f"DTSERVE_{each.name.upper()}" for each in fields(Settings)} | {ADMIN_TOKEN, API_TOKEN}


def manifest(file):
    return yaml.safe_load((DEPLOY / "kubernetes" / file).read_text())


def compose_config(**env):
    """`docker-compose` is the program behind `docker compose`. `config` calls no engine."""
    command = [program("docker-compose"), "config", "--format", "json"]
    return subprocess.run(command, cwd=DEPLOY, env=env, capture_output=True, text=True)


def test_compose_accepts_its_file():
    result = compose_config(DTSERVE_STORE="s3://bucket/models", DTSERVE_API_TOKEN="dummy")
    assert (result.returncode, result.stderr) == (0, "")
    services = json.loads(result.stdout)["services"]
    assert all(service["read_only"] for service in services.values())
    environment = services["dtserve"]["environment"]
    assert environment[API_TOKEN] == "dummy"
    assert {name for name in environment if name.startswith("DTSERVE_")} <= VARIABLES


def test_compose_asks_for_a_store():
    assert "Set it to s3://BUCKET/PREFIX" in compose_config().stderr


@pytest.mark.parametrize("file", manifest("kustomization.yaml")["resources"])
def test_manifests_fit_the_kubernetes_schemas(file):
    resource = manifest(file)
    kubernetes_validate.validate(resource, "1.33", strict=True)
    resource["spec"]["misspelt"] = 1
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(resource, "1.33", strict=True)


def test_manifests_agree_with_each_other_and_with_the_service(monkeypatch):
    monkeypatch.setenv(API_TOKEN, "dummy")
    pod = manifest("deployment.yaml")["spec"]["template"]
    labels, (container,) = pod["metadata"]["labels"], pod["spec"]["containers"]
    assert manifest("service.yaml")["spec"]["selector"] == labels
    for file in ("deployment.yaml", "disruption-budget.yaml"):
        assert manifest(file)["spec"]["selector"]["matchLabels"] == labels
    env = {each["name"]: each.get("value") for each in container["env"]}
    assert env.keys() <= VARIABLES
    assert pod["spec"]["terminationGracePeriodSeconds"] > int(env["DTSERVE_DRAIN_SECONDS"]) + 30
    client = create_app(store=DEPLOY.parents[1] / "models").test_client()
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert client.get(container[probe]["httpGet"]["path"]).status_code == 200
