"""What a store holds of one experiment. The store is the only record of progress."""

import secrets

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spectrebench._experiment.plan import Plan, Step
from spectrebench._frames import to_frame
from spectrebench._schema import SCHEMA, Row, from_json, to_json
from spectrebench._store import reading
from spectrebench._store.location import RunName, Store, slug
from spectrebench._system.state import STATE_COLUMNS


class Study:
    def __init__(self, plan: Plan, store: Store) -> None:
        self.plan, self.store = plan, store
        fingerprint = plan.fingerprint()
        configs = {slug(name) for name in plan.keys.configs}
        files = [file for file in store.run_files() if (name := RunName.parse(file)) and name.config in configs]
        stored = reading.read_files(store, files, [])
        texts = [text for text in stored["study"].unique().to_pylist() if from_json(text).get("plan") == fingerprint]
        self.id: str = from_json(texts[0])["id"] if texts else secrets.token_hex(4)
        description = {
            "id": self.id,
            "plan": fingerprint,
            "baseline": plan.keys.baseline,
            "seed": plan.keys.seed,
            "looks": plan.looks,
            "factors": {
                name: levels for name, config in plan.keys.configs.items() if (levels := config.factors or config.prctl)
            },
        }
        self._text = texts[0] if texts else to_json(description)
        self._tables: list[pa.Table] = []
        self._turns: dict[tuple[str, str], list[Row]] = {}
        self.add(stored.filter(pc.equal(stored["study"], pa.scalar(self._text, pa.string()))))

    def add(self, table: pa.Table) -> None:
        self._tables.append(table)
        columns = ["block", "config", "suite", "workload", "repeat", "run", "boot", "error", *STATE_COLUMNS]
        for row in table.filter(table["primary"]).select(columns).to_pylist():
            self._turns.setdefault((row["block"], row["config"]), []).append(row)

    def _block(self, host: str, step: Step) -> str:
        return "-".join(filter(None, (self.id, f"{step.block:02}", host.rpartition("@")[2])))

    def identity(self, host: str, step: Step) -> Row:
        named = {"host": name} if (name := self.plan.keys.target.host) else {}
        return {"config": step.config, "block": self._block(host, step), "study": self._text} | named

    def rows(self, host: str, step: Step) -> list[Row]:
        return self._turns.get((self._block(host, step), step.config), [])

    def done(self, host: str, step: Step, suite: str) -> set[tuple[str, int]]:
        """A failure counts as done, unless its whole run failed: then the set-up was at fault."""
        rows = [row for row in self.rows(host, step) if row["suite"] == suite]
        sound = {row["run"] for row in rows if not row["error"]}
        return {(row["workload"], row["repeat"]) for row in rows if row["run"] in sound}

    def pending(self, host: str) -> list[Step]:
        keys = self.plan.keys
        sizes = {suite.name: suite.measurements(keys) for suite in self.plan.suites}
        return [
            step
            for step in self.plan.steps(host)
            if any(len(self.done(host, step, suite)) < size for suite, size in sizes.items())
        ]

    def measurements(self) -> pd.DataFrame:
        return to_frame(pa.concat_tables([SCHEMA.empty_table(), *self._tables]))
