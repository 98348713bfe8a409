"""Files that are cut short or too large, and what is left of them."""

import bz2
import gzip
import lzma
import os
import subprocess
import sys
from types import SimpleNamespace

import polars as pl
import psutil
import pytest

from dtcore import DataError
from dtcore.options import Options
from dtcore.table import read_training
from dtcore.table.files.packing import zstd


def read(path):
    return read_training(path, "y", Options())


@pytest.mark.parametrize("module", [gzip, bz2, lzma, zstd], ids=lambda module: module.__name__)
def test_a_compressed_file_cut_anywhere_is_refused(saved, module):
    first, second = module.compress(b"x,y\n1,a\n2,b\n"), module.compress(b"3,a\n4,b\n")
    whole = first + second
    assert read(saved(whole)).n_rows == 4
    for end in set(range(len(whole))) - {len(first)}:  # there it is a whole file
        with pytest.raises(DataError):
            read(saved(whole[:end]))


def test_a_file_that_unpacks_beyond_all_proportion_is_refused(saved):
    with pytest.raises(DataError, match="256 MiB and over 100 times"):
        read(saved(zstd.compress(b"1,a\n" * 2**20) * 500))


def test_too_many_rows_are_refused_before_they_are_read(tmp_path, monkeypatch):
    pl.select(y=pl.repeat(True, 2_000_000)).write_parquet(part := tmp_path / "0.parquet")
    for at in range(1, 51):
        (tmp_path / f"{at}.parquet").write_bytes(part.read_bytes())
    with pytest.raises(DataError, match=r"102,000,000 rows.*limit"):
        read(tmp_path)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=2**27))
    with pytest.raises(DataError, match=r"0\.1 GiB of memory"):
        read(part)


def test_too_many_classes_are_refused():
    with pytest.raises(DataError, match=r"10,000 classes.*limit is 2,000"):
        read({"x": range(50_000), "y": [f"k{row % 10_000}" for row in range(50_000)]})


@pytest.mark.skipif(os.name != "posix", reason="Windows ends a process without a signal")
def test_sigterm_leaves_no_copy_and_no_draft(saved, tmp_path):
    script = """
import pathlib, signal, sys
from dtcore.cli import __main__ as command
from dtcore.files import replacing
from dtcore.table.files.packing import unpacked

def main(prog_name):
    with unpacked(pathlib.Path(sys.argv[1])), replacing(sys.argv[1] + ".out"):
        signal.raise_signal(signal.SIGTERM)

command.main = main
command.run()
"""
    path = saved(gzip.compress(b"x,y\n1,a\n"))
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    assert subprocess.run([sys.executable, "-c", script, path], env=environment).returncode == 143
    assert list(tmp_path.iterdir()) == [path]
