"""Looking into a decision log."""

import json

from click.testing import CliRunner

from dtcore.cli import main


def logged(folder):
    """Every line in a folder, each of which must be whole."""
    texts = [file.read_bytes() for file in sorted(folder.glob("*.jsonl"))]
    assert all(text.endswith(b"\n") for text in texts if text)
    return [json.loads(line) for text in texts for line in text.splitlines()]


def run(store, log, *flags):
    return CliRunner().invoke(main, ["replay", str(log), "--store", str(store), *flags])


def replay(store, log, *flags, exit_code=0):
    result = run(store, log, "--json", *flags)
    assert result.exit_code == exit_code, result.output
    return json.loads(result.stdout)
