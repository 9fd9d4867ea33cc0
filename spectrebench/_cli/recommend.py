"""The command that says which mitigations can go."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Exit, Option

import spectrebench as sb
from spectrebench._cli.shared import Hosts, System, optional_names, tell
from spectrebench._model.errors import InputError, with_flags


class FailOnExposed(StrEnum):
    exposed = "exposed"


def recommend(
    source: Annotated[str | None, Argument(metavar="[STORE]", help="An experiment, best a screening.")] = None,
    protect: Annotated[
        str, Option(metavar="VECTORS", help="What must stay protected. Leave it out to see the choices.")
    ] = "",
    baseline: Annotated[str | None, Option(metavar="NAME", help="By default the experiment's own.")] = None,
    system: System = None,
    host: Hosts = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    fail_on: Annotated[
        FailOnExposed | None, Option(help="Exit 1 if a needed protection is lacking, and 2 if that is unknown.")
    ] = None,
) -> None:
    """Say which mitigations may safely go. Nothing is changed."""
    from spectrebench._compare.comparison import compare_with_usual_baseline
    from spectrebench._recommend.words import nothing_chosen, vectors

    if not (protect or fail_on or as_json):
        print(with_flags(nothing_chosen()))
        return
    vectors(protect)
    if source is None and (baseline or host):
        raise InputError("--baseline and --host choose within a store. Name the store too.")
    result = compare_with_usual_baseline(source, baseline, optional_names(host)) if source else None
    advice = sb.recommend(result, protect=protect, system=system)
    print(advice.to_json() if as_json else advice)
    if fail_on and advice.missing:
        tell("A protection that you need is lacking.")
        raise Exit(1)
    if fail_on and advice.unknown:
        raise InputError("It is unknown whether this machine has every protection that you need.")
