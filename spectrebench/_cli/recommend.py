"""The commands that say what a machine lacks, and which mitigations can go."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Exit, Option

import spectrebench as sb
from spectrebench._cli.shared import Hosts, System, optional_names, tell
from spectrebench._model.errors import InputError, with_flags
from spectrebench._model.words import listing


class FailOnExposed(StrEnum):
    exposed = "exposed"


class InventoryFormat(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


# A list, since a second --protect must add to the first and not take its place.
Protect = Annotated[
    list[str] | None, Option(metavar="VECTORS", help="What must stay protected. Leave it out to see the choices.")
]
FailOn = Annotated[
    FailOnExposed | None, Option(help="Exit 1 if a needed protection is lacking, and 2 if that is unknown.")
]


def recommend(
    source: Annotated[str | None, Argument(metavar="[STORE]", help="An experiment, best a screening.")] = None,
    protect: Protect = None,
    baseline: Annotated[str | None, Option(metavar="NAME", help="By default the experiment's own.")] = None,
    system: System = None,
    host: Hosts = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    fail_on: FailOn = None,
) -> None:
    """Say which mitigations may safely go. Nothing is changed."""
    from spectrebench._compare.comparison import compare_with_usual_baseline
    from spectrebench._recommend.demand import demand_of, nothing_chosen

    if not (protect or fail_on or as_json):
        print(with_flags(nothing_chosen()))
        return
    demand_of(protect)
    if source is None and (baseline or host):
        raise InputError("--baseline and --host choose within a store. Name the store too.")
    result = compare_with_usual_baseline(source, baseline, optional_names(host)) if source else None
    advice = sb.recommend(result, protect=protect or [], system=system)
    print(advice.to_json() if as_json else advice)
    if fail_on and advice.missing:
        tell("A protection that you need is lacking.")
        raise Exit(1)
    if fail_on and advice.unknown:
        raise InputError("It is unknown whether this machine has every protection that you need.")


def inventory(
    paths: Annotated[
        list[str] | None, Argument(metavar="[PATH]...", help="Saved states, folders of them, or stores.")
    ] = None,
    protect: Protect = None,
    ssh: Annotated[list[str] | None, Option(metavar="HOSTS", help="Read these servers, several at once.")] = None,
    output_format: Annotated[
        InventoryFormat, Option("--format", help="csv and json have a row for each host and flaw.")
    ] = InventoryFormat.table,
    fail_on: FailOn = None,
) -> None:
    """Say what each of many hosts lacks, with alike hosts together. Nothing is changed."""
    from spectrebench._recommend.exposure_table import Status
    from spectrebench._recommend.inventory.inventory import hosts_that_are, screen_of

    found = sb.inventory(paths or [], protect=protect or [], ssh=ssh or [])
    render = {
        InventoryFormat.table: lambda: screen_of(found, "--format csv gives a row for each host and flaw."),
        InventoryFormat.csv: found.to_csv,
        InventoryFormat.json: found.to_json,
    }
    print(render[output_format]().removesuffix("\n"))
    if fail_on and (lacking := hosts_that_are(Status.LACKING, found)):
        tell(f"A protection that you need is lacking on {listing(lacking)}.")
        raise Exit(1)
    if fail_on and (unknown := hosts_that_are(Status.UNKNOWN, found)):
        raise InputError(f"It is unknown whether every protection that you need is there on {listing(unknown)}.")
