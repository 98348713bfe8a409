"""Python hears what the commands say."""

import warnings

import pandas as pd
import pytest
from click.testing import CliRunner

import dtcore
from dtcore.cli import main
from dtcore.sklearn import TreeClassifier

ROWS = pd.DataFrame(
    {"x": [n % 7 for n in range(80)], "closed": [n % 2 for n in range(80)], "y": ["a", "b"] * 40}
)


def test_training_and_scoring_warn_of_what_the_commands_print(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text(ROWS.to_csv(index=False) + "1,0,\n")
    with pytest.warns(dtcore.DataWarning) as heard:
        dtcore.train(path, "y", algorithm="id3").evaluate(path)
    commands = ["train", str(path), "--target=y", "--algorithm=id3"], ["evaluate", "t", str(path)]
    said = [CliRunner().invoke(main, [*each, f"--store={tmp_path}/s"]).stderr for each in commands]
    assert [str(warning.message) for warning in heard] == "".join(said).splitlines()
    assert "Dropped 1 row without a target" in said[0]
    assert "'closed' alone all but gives the target away" in said[0]
    assert {warning.filename for warning in heard} == {__file__}


def test_an_estimator_warns_too():
    with pytest.warns(dtcore.DataWarning, match="'closed' alone"):
        TreeClassifier().fit(ROWS[["x", "closed"]], ROWS["y"])


def test_a_frames_identifier_is_kept_but_warned_of():
    with pytest.warns(dtcore.DataWarning, match="'CLIENTNUM' looks like an identifier"):
        dtcore.train(ROWS[["x", "y"]].assign(CLIENTNUM=range(500, 580)), "y", algorithm="id3")


def test_a_clean_frame_gives_no_warning():
    with warnings.catch_warnings(action="error"):
        assert dtcore.train(ROWS[["x", "closed"]], "closed", algorithm="id3").classes == [0, 1]
