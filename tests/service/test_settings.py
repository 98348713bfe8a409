import pytest
from click.testing import CliRunner

from dtcore.errors import OptionError
from dtserve import Settings
from dtserve.server.launcher import main


def test_a_keyword_beats_its_variable_which_beats_the_default(monkeypatch):
    for name, text in {"STRICT": "true", "MAX_ROWS": "7", "PORT": "1", "HOST": ""}.items():
        monkeypatch.setenv(f"DTSERVE_{name}", text)
    assert Settings.of(store="s", port=2) == Settings("s", port=2, strict=True, max_rows=7)


def test_a_bad_setting_is_named(monkeypatch):
    with pytest.raises(OptionError, match="Did you mean 'max_rows'"):
        Settings.of(maxrows=1)
    monkeypatch.setenv("DTSERVE_WORKERS", "0")
    with pytest.raises(OptionError, match="DTSERVE_WORKERS"):
        Settings.of()
    result = CliRunner().invoke(main, [])
    assert result.exit_code == 2
    assert "DTSERVE_WORKERS" in result.output


def test_the_port_variable_that_kubernetes_sets_is_no_setting(monkeypatch):
    monkeypatch.setenv("DTSERVE_PORT", "tcp://127.0.0.1:80")
    monkeypatch.setenv("DTSERVE_STRICT", "true")
    from_flags = Settings(**main.make_context("dtserve", []).params)
    assert from_flags == Settings.of() == Settings(port=8000, strict=True)
