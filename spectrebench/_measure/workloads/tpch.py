"""The 22 TPC-H-derived queries on PostgreSQL, with data and query texts from DuckDB's tpch extension."""

import re
import shlex
import tempfile
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from spectrebench._formats.reading import Reading
from spectrebench._measure.workloads.driver import Assignment, Job, Outcome
from spectrebench._measure.workloads.postgres import PostgresDriver
from spectrebench._model.errors import CommandError, InputError
from spectrebench._model.validation import Seconds, Strict

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_PRIMARY_KEYS = {
    "region": "r_regionkey",
    "nation": "n_nationkey",
    "supplier": "s_suppkey",
    "customer": "c_custkey",
    "part": "p_partkey",
    "partsupp": "ps_partkey, ps_suppkey",
    "orders": "o_orderkey",
    "lineitem": "l_orderkey, l_linenumber",
}
# Without these, the correlated subqueries of 17, 20 and 22 take hours.
_INDEXES = ("lineitem (l_partkey, l_suppkey)", "orders (o_custkey)", "partsupp (ps_suppkey)")


def open_generator() -> "DuckDBPyConnection":
    try:
        import duckdb
    except ImportError as error:
        raise InputError("The tpch suite needs DuckDB. Install spectrebench with its extra: [tpch].") from error
    generator = duckdb.connect(config={"autoinstall_known_extensions": "false"})
    # An offline machine may hold the extension as a Python package.
    package = find_spec("duckdb_extension_tpch")
    packaged = Path(package.origin).parent.rglob("*.duckdb_extension") if package and package.origin else []
    for source in ("tpch", *map(str, packaged)):
        try:
            generator.load_extension(source)
        except duckdb.Error:
            continue
        return generator
    raise InputError("DuckDB lacks its tpch extension. Run: python -c \"import duckdb; duckdb.sql('INSTALL tpch')\"")


def _guessed_seconds(scale: float) -> float:
    return 0.1 + 2 * scale


class TpchSpec(Strict):
    query: Annotated[int, Field(ge=1, le=22)]
    time_limit: Seconds = 600


class TpchDriver(PostgresDriver[TpchSpec]):
    tool = "tpch"
    spec = TpchSpec

    @classmethod
    def round_seconds(cls, assignment: Assignment[TpchSpec]) -> float:
        return cls.job_count(assignment) * _guessed_seconds((assignment.settings.size or 2**30) / 2**30)

    def check(self) -> None:
        super().check()
        self._generator = open_generator()
        # Scale factor 1 is 1 GiB of data.
        scale = max(round((self.settings.size or 2**30) / 2**30, 2), 0.01)
        self._scale = scale if scale < 1 else float(int(scale))  # above 1, DuckDB makes only whole scales
        if self._scale != scale:
            self.notes.append(f"TPC-H data comes in whole scales above 1, so the scale is {self._scale:g}.")

    def footprint(self) -> int:
        return int(3 * self._scale * 2**30) + 2 * self.wal_size

    def warning(self) -> str:
        if not self.is_on_a_server:
            return ""
        return "On your server the tables are unlogged, so they write almost no WAL for replicas and archives."

    def prepare(self, stack: ExitStack) -> None:
        super().prepare(stack)
        self._database = self.new_database_name()
        self.sql(f"create database {self._database}")
        with self._generator as generator, tempfile.TemporaryDirectory() as local:
            self._queries = dict(generator.sql("select query_nr, query from tpch_queries()").fetchall())
            # The text is for scale 1. At a larger scale, its fraction would select nothing.
            self._queries[11] = re.sub(r"0\.00010*\b", f"{0.0001 / self._scale:.10f}", self._queries[11])
            generator.execute("set enable_progress_bar = false")
            generator.execute("set temp_directory = ?", [local])
            generator.execute(f"call dbgen(sf = {self._scale})")
            for table in _PRIMARY_KEYS:
                self._load(generator, table, Path(local) / "rows.csv")
        for index in _INDEXES:
            self.sql(f"create index on {index}", self._database)
        self.sql("vacuum analyze", self._database)
        self.settle()

    def _load(self, generator: "DuckDBPyConnection", table: str, local: Path) -> None:
        columns = ", ".join(f"{name} {kind}" for name, kind, *_ in generator.sql(f"describe {table}").fetchall())
        generator.table(table).write_csv(str(local), header=False)
        remote = f"{self.folder or self.private}/rows.csv"
        self.target.write(remote, local)
        steps = (
            f"create {'unlogged table' if self.is_on_a_server else 'table'} {table} ({columns})",
            f"copy {table} from stdin (format csv)",
            f"alter table {table} add primary key ({_PRIMARY_KEYS[table]})",
        )
        load = self.client(
            "psql", "-Xwq", "-vON_ERROR_STOP=1", *(f"-c{step}" for step in steps), database=self._database
        )
        self.target.output(f"{load} < {shlex.quote(remote)} && rm {shlex.quote(remote)}", f"Loading {table}")

    def jobs(self) -> list[Job]:
        parameters = {"operation": "read", "scale": self._scale, **self.server_parameters()}
        return [
            Job(
                f"tpch-q{spec.query:02}",
                partial(self._measure, spec),
                "duration",
                _guessed_seconds(self._scale),
                parameters,
            )
            for spec in self.specs
        ]

    def _measure(self, spec: TpchSpec) -> Outcome:
        steps = (
            f"set statement_timeout = {round(spec.time_limit * 1000)}",
            "\\timing on",
            self._queries[spec.query],
        )
        query = self.client(
            "psql",
            "-Xwq",
            "--csv",
            "-vON_ERROR_STOP=1",
            *(f"-c{step}" for step in steps),
            database=self._database,
        )
        result = self.run_workload(query, spec.time_limit + 600)
        if "statement timeout" in result.stderr:
            raise CommandError(f"it passed its time limit of {spec.time_limit:g} s.")
        milliseconds = re.findall(r"^Time: ([\d.]+) ms", result.check("psql").stdout, re.MULTILINE)[-1]
        return Outcome(Reading("", {"duration": float(milliseconds) / 1000}), result.stdout)
