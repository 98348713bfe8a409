"""Long training, in a real process."""

import os
import pty
import signal
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from dtcore.cli import main

TRAIN = [sys.executable, "-m", "dtcore.cli", "train", "rows.csv", "--target", "y"]
ENDLESS = ["--algorithm", "cart", "--folds", "20000"]


@pytest.fixture
def folder(tmp_path):
    rows = np.random.default_rng(0).normal(size=(20_000, 3))
    np.savetxt(tmp_path / "rows.csv", rows, "%.5f", ",", header="a,b,y", comments="")
    return tmp_path


def interrupt_at(text, folder, reader, writer, **variables):
    """Press Ctrl-C once stderr has shown `text`. Returns all that it showed."""
    command = [*TRAIN, *ENDLESS, "--store", "models"]
    with subprocess.Popen(command, cwd=folder, stderr=writer, env=os.environ | variables) as child:
        os.close(writer)
        try:
            shown = b""
            for awaited in (text, b"Interrupted"):
                while awaited not in shown:
                    shown += (more := os.read(reader, 4096))
                    assert more, shown
                child.send_signal(signal.SIGINT)
            assert child.wait(10) == 130
        finally:
            child.kill()
            os.close(reader)
    assert not (folder / "models").exists()
    return shown


def test_a_terminal_gets_a_bar_and_ctrl_c_publishes_nothing(folder):
    assert b"Training" in interrupt_at(b"%", folder, *pty.openpty())


def test_a_first_run_says_that_it_compiles_and_can_be_stopped_meanwhile(folder):
    shown = interrupt_at(b"Compiling", folder, *os.pipe(), NUMBA_CACHE_DIR=str(folder / "cache"))
    assert shown.count(b"Compiling") == 1
    assert b"\x1b" not in shown


def test_class_weights_and_test_rows_are_owned_up_to(tmp_path):
    data, store = "examples/penguins.csv", ["--store", str(tmp_path)]
    flags = ["--algorithm", "c45", "--class-weight", "Adelie=2,Gentoo=0.5", "--test", data]
    trained = CliRunner().invoke(main, ["train", data, "--target", "species", *flags, *store])
    assert "Training" not in trained.stderr
    shown = CliRunner().invoke(main, ["show", "penguins", *store]).stdout
    assert "probabilities are class-weighted" in shown
    assert "--class-weight Adelie=2,Gentoo=0.5" in shown
    assert "Scores from the training rows" in shown
