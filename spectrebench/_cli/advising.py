"""Commands that say what to do, and what to expect."""

from typing import Annotated

from typer import Argument, Option

import spectrebench as sb
from spectrebench._cli.shared import Baseline, By, Hosts, Ssh, System, names, optional_names
from spectrebench._model.errors import InputError
from spectrebench._model.text_table import printable


def recommend(
    source: Annotated[str | None, Argument(metavar="[STORE]", help="An experiment, best a screening.")] = None,
    protect: Annotated[
        str, Option(metavar="VECTORS", help="What must stay protected. Leave it out to see the choices.")
    ] = "",
    baseline: Annotated[str | None, Option(metavar="NAME", help="By default the experiment's own.")] = None,
    system: System = None,
    host: Hosts = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Say which mitigations may safely go. Nothing is changed."""
    from spectrebench._api.comparison import compare_with_usual_baseline
    from spectrebench._present.recommendation import vectors

    vectors(protect)
    if source is None and (baseline or host):
        raise InputError("--baseline and --host choose within a store. Name the store too.")
    result = compare_with_usual_baseline(source, baseline, optional_names(host)) if source else None
    advice = sb.recommend(result, protect=protect, system=system)
    print(advice.to_json() if as_json else advice)


def estimate(
    baseline: Baseline,
    source: Annotated[str, Argument(metavar="[STORE]", help="Your own experiment.")] = "results",
    pid: Annotated[int | None, Option(help="Observe this process and its descendants.")] = None,
    command: Annotated[str | None, Option(metavar="TEXT", help="Run this, and observe it.")] = None,
    rate: Annotated[
        float | None, Option(metavar="N", help="Kernel entries for each CPU-second, if you have them.")
    ] = None,
    seconds: Annotated[float, Option(help="How long to observe.")] = 10,
    ssh: Ssh = None,
    by: By = "host,device",
) -> None:
    """Estimate the cost for a live process, a command or the whole machine, with no reboot."""
    result = sb.compare(source, baseline, by=names(by))
    found = sb.estimate(result, pid=pid, command=command, rate=rate, seconds=seconds, ssh=ssh)
    print(printable(found.attrs["sentence"]))
