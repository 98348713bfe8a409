"""Engines that run an expression on a table. `make test-sql` adds PostgreSQL and Spark."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path

import pytest

ZONE = "America/Los_Angeles"  # the session's, which must change no answer


class Engine:
    """Tables are `{name: (type, cells)}`, with PostgreSQL's names for the types."""

    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def run(self, expression, table):
        return [answer for [answer] in self.select(f"{expression} AS answer", ["answer"], table)]

    def select(self, listing, wanted, table):
        """The `wanted` columns of a list of named ones."""
        types = ["BIGINT", *(kind for kind, _ in table.values())]
        names = ['"' + name.replace('"', '""') + '"' for name in ["row id", *table]]
        execute = self.connection.execute
        execute("DROP TABLE IF EXISTS t")
        execute(f"CREATE TABLE t ({', '.join(map(' '.join, zip(names, types, strict=True)))})")
        rows = numbered(table)
        if self.dialect == "sqlite":
            rows = [[c.isoformat() if isinstance(c, date) else c for c in row] for row in rows]
        if self.dialect == "duckdb":
            columns = [list(column) for column in zip(*rows, strict=True)]
            # As text, since a list of floats would lose NaN to NULL.
            texts = [[None if c is None else str(c) for c in column] for column in columns]
            execute(f"INSERT INTO t SELECT {', '.join(['unnest(?)'] * len(names))}", texts)
        else:
            marks = ", ".join(["?" if self.dialect == "sqlite" else "%s"] * len(names))
            self.connection.cursor().executemany(f"INSERT INTO t VALUES ({marks})", rows)
        found = execute(f'SELECT {listing} FROM t ORDER BY "row id"')
        assert [column[0] for column in found.description] == wanted
        return found.fetchall()


class SparkEngine(Engine):
    def select(self, listing, wanted, table):
        own = {"DOUBLE PRECISION": "DOUBLE", "TEXT": "STRING", "TIMESTAMP": "TIMESTAMP_NTZ"}
        own |= {"TIMESTAMPTZ": "TIMESTAMP", "REAL": "FLOAT"}
        types = ["BIGINT", *(own.get(kind, kind) for kind, _ in table.values())]
        schema = ", ".join(f"c{at} {kind}" for at, kind in enumerate(types))
        frame = self.connection.createDataFrame(numbered(table), schema)
        frame.toDF("row id", *table).createOrReplaceTempView("t")
        found = self.connection.sql(f"SELECT `row id`, {listing} FROM t").collect()
        return [[row[name] for name in wanted] for row in sorted(found)]


def numbered(table):
    rows = zip(*(cells for _, cells in table.values()), strict=True)
    return [(at, *row) for at, row in enumerate(rows)]


@contextmanager
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield Engine("sqlite", connection)


@contextmanager
def duckdb():
    import duckdb

    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as connection:
        connection.execute(f"SET TimeZone = '{ZONE}'")
        yield Engine("duckdb", connection)


@contextmanager
def postgres():
    """A cluster of our own in a temporary folder, which listens only on a socket there."""
    import psycopg

    found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            command = [found, "--silent", "--pgdata", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder)

        control("initdb", "-o", "--username=test --auth=trust --encoding=UTF8 --locale=C --no-sync")
        settings = f"-k {folder} -p 5432 -c listen_addresses= -c fsync=off -c timezone={ZONE}"
        control("start", "--log", f"{folder}/log", "-o", settings)
        try:
            address = {"host": folder, "port": 5432, "user": "test", "dbname": "postgres"}
            with psycopg.connect(**address, autocommit=True) as connection:
                yield Engine("postgres", connection)
        finally:
            control("stop", "--mode", "immediate")


@contextmanager
def spark():
    from pyspark.sql import SparkSession

    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.sql.session.timeZone": ZONE,
            "spark.sql.warehouse.dir": folder,
        }
        with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as session:
            yield SparkEngine("spark", session)


ENGINES = {start.__name__: start for start in (sqlite, duckdb, postgres, spark)}


@pytest.fixture(scope="session", params=os.environ.get("SQL_ENGINES", "sqlite duckdb").split())
def engine(request):
    with ENGINES[request.param]() as started:
        yield started
