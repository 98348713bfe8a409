import pytest
from click.testing import CliRunner

from dtcore.errors import OptionError
from dtserve import Settings
from dtserve.launcher import main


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
