"""The `data.js` in which github-action-benchmark keeps a project's history."""

from datetime import UTC, datetime
from typing import Any

from spectrebench._formats.reading import Reading, json_documents
from spectrebench._model import units
from spectrebench._model.labels import COMMIT

# Under the first two, the project itself has said which way is better.
_DECLARED = {"customBiggerIsBetter": True, "customSmallerIsBetter": False}
# What Go and the others count for each operation, such as bytes or allocations, is a cost.
_FOR_EACH = ("/op", "/iter")


def recognises(text: str) -> bool:
    return "window.BENCHMARK_DATA" in text and '"benches"' in text


def read(text: str) -> list[Reading]:
    found = []
    for document in json_documents(text[text.find("{") :].rstrip("; \n"), "lastUpdate"):
        for suite, runs in document["entries"].items():
            # A parameter, since two suites can have tests of one name.
            found += [_reading(bench, run, suite) for run in runs for bench in run["benches"]]
    return found


def _reading(bench: dict[str, Any], run: dict[str, Any], suite: str) -> Reading:
    spelled = bench["unit"].partition("\t")[0]  # for Go, the rest of its line follows
    metric, (unit, factor) = units.metric_for(spelled), units.to_base(spelled)
    by_unit = False if unit.endswith(_FOR_EACH) else units.direction(metric, unit)
    return Reading(
        str(bench["name"]),
        {metric: float(bench["value"]) * factor},
        {"group": suite},
        "github-action-benchmark",
        time=datetime.fromtimestamp(run["date"] / 1000, UTC),
        units={metric: (unit, _DECLARED.get(run["tool"], by_unit))},
        labels={COMMIT: str(run["commit"]["id"])},
    )
