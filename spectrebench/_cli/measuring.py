"""Commands that look at a machine, or measure it."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import spectrebench as sb
from spectrebench._cli.gate import FailOn, Tolerance, exit_if_slower
from spectrebench._cli.shared import (
    Device,
    Format,
    Host,
    OutputFormat,
    Ssh,
    Store,
    System,
    names,
    optional_names,
    print_comparison,
    print_frame,
    tell,
    warn_once,
)
from spectrebench._model.errors import InputError
from spectrebench._model.text_table import TextTable
from spectrebench._model.units import show_duration, show_quantity
from spectrebench._model.words import typed

if TYPE_CHECKING:
    import pandas as pd

Compiler = Annotated[str | None, Option(metavar="NAME", help="gcc, clang or go. By default the one that is in use.")]
Together = Annotated[bool, Option("--together", help="Run all configs at once on one CPU, and judge their CPU time.")]


def probe(
    path: Annotated[str | None, Argument(help="A copied machine root, or saved lscpu, grep or Windows output.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    ssh: Ssh = None,
) -> None:
    """Show a machine's mitigation state."""
    state = sb.probe(path, ssh=ssh)
    print(json.dumps(state.to_dict(), indent=2) if as_json else repr(state))


def suites() -> None:
    """List the suites, with the packages that each needs and how long it takes."""
    listed = sb.list_suites()
    print_frame(listed.assign(takes=listed["seconds"].map(show_duration))[["suite", "takes", "needs", "description"]])


def run(
    suite: Annotated[str, Argument(help="A name from `spectrebench suites`, or a TOML file.")],
    config: Annotated[str, Option(metavar="NAME", help="This boot's mitigation setting, such as patched.")],
    store: Store = "results",
    directory: Annotated[str | None, Option(metavar="DIR", help="A folder on the drive to test, or a device.")] = None,
    repeats: Annotated[int | None, Option(metavar="N", help="Repeats of each workload.")] = None,
    runtime: Annotated[float | None, Option(metavar="SECONDS", help="The length of one repeat.")] = None,
    size: Annotated[str | None, Option(metavar="1G", help="The size of the test data.")] = None,
    quick: Annotated[bool, Option("--quick", help="A smoke run of well under a minute.")] = False,
    host: Host = None,
    device: Device = None,
    ssh: Ssh = None,
    count_entries: Annotated[
        bool, Option(help="Count each workload's kernel entries, outside the timed repeats.")
    ] = False,
    engine: Annotated[str | None, Option(help="fio's engine: libaio, io_uring or psync.")] = None,
    destroy_data: Annotated[bool, Option("--destroy-data", help="Overwrite the raw device in --directory.")] = False,
    precondition: Annotated[
        bool, Option("--precondition", help="First write until the drive's speed is steady. It wears an SSD.")
    ] = False,
    precondition_limit: Annotated[
        int | None, Option(metavar="SECONDS", help="The most that preconditioning may take. By default 1800.")
    ] = None,
    trace: Annotated[str | None, Option(metavar="FILE", help="Your own trace, for the apps suite.")] = None,
    connection: Annotated[str | None, Option(help="Your PostgreSQL server, in place of a throwaway one.")] = None,
    beyond_ram: Annotated[bool, Option("--beyond-ram", help="Add pgbench's scale that exceeds RAM.")] = False,
) -> None:
    """Run a suite in the current boot, and store the results."""
    measured = sb.run(
        suite,
        config=config,
        store=store,
        directory=directory,
        repeats=repeats,
        runtime=runtime,
        size=size,
        quick=quick,
        host=host,
        device=device,
        ssh=ssh,
        progress=True,
        count_entries=count_entries,
        engine=engine,
        destroy_data=destroy_data,
        precondition=precondition,
        precondition_limit=precondition_limit,
        trace=trace,
        connection=connection,
        beyond_ram=beyond_ram,
    )
    print(_medians(measured).text())
    tell(
        f"Stored as run {measured['run'].iloc[0]}. For the other side, boot with the other setting, run again "
        "under another --config, and compare. Or let a plan take you through it: `spectrebench plan on-off`."
    )


def _medians(measured: "pd.DataFrame") -> TextTable:
    shown = measured[
        measured["primary"] | measured["metric"].isin(["iops", "latency_mean", "latency_p99", "cpu_per_op"])
    ]
    medians = shown.groupby(["workload", "metric"], sort=False).agg({"value": "median", "unit": "first"})
    cells = {key: show_quantity(row["value"], row["unit"]) or "failed" for key, row in medians.iterrows()}
    metrics = list(shown["metric"].unique())
    rows = [[name, *(cells.get((name, metric), "") for metric in metrics)] for name in shown["workload"].unique()]
    title = f"{measured['config'].iloc[0]}: the median of the repeats"
    if measured["emulated"].any():
        title += " (emulated, not hardware)"
    return TextTable(["workload", *metrics], rows, title)


def record(
    command: Annotated[list[str], Argument(metavar="-- COMMAND...", help="A program with its arguments.")],
    output: Annotated[str, Option(metavar="FILE", help="The trace to write.")],
) -> None:
    """Record a program's file I/O as a trace, which keeps no data and no path."""
    sb.record(command, output)
    tell(f"Wrote {output}. To replay it: spectrebench run apps --trace {typed(output)} --config NAME")


def plan(
    design: Annotated[
        str, Argument(help="on-off, no-reboot, compiler, screening, factorial, leave-one-out or variants.")
    ] = "on-off",
    factors: Annotated[str, Option(metavar="NAMES", help="For a factorial, such as pti,pcid,retpoline.")] = "",
    suites: Annotated[str | None, Option(metavar="NAMES", help="By default cdm6, or programs for no-reboot.")] = None,
    blocks: Annotated[int | None, Option(metavar="N", help="How often each config is measured. By default 5.")] = None,
    target: Annotated[str | None, Option(metavar="KIND", help="local, vm or ssh.")] = None,
    hosts: Annotated[str, Option(metavar="NAMES", help="Servers, for the ssh target.")] = "",
    kernel: Annotated[str | None, Option(metavar="FILE", help="A kernel image, for the vm target.")] = None,
    system: System = None,
    boots: Annotated[int | None, Option(metavar="N", help="For a screening, the boots in all. By default 24.")] = None,
    compiler: Compiler = None,
    together: Together = False,
) -> None:
    """Print a plan for the mitigations that are active on a machine."""
    text = sb.write_plan(
        design,
        factors=names(factors),
        suites=optional_names(suites),
        blocks=blocks,
        target=target,
        hosts=names(hosts),
        kernel=kernel,
        system=system,
        boots=boots,
        compiler=compiler,
        together=together,
    )
    print(text, end="")


def cost(
    commands: Annotated[
        list[str], Argument(metavar="COMMAND...", help="A shell command, in quotes. Any others are compared with it.")
    ],
    build: Annotated[
        str | None, Option(metavar="COMMAND", help="Build a copy of this folder under each compiler mitigation.")
    ] = None,
    compiler: Compiler = None,
    only: Annotated[str, Option(metavar="NAMES", help="With --build, only these presets, such as retpolines.")] = "",
    flags: Annotated[
        list[str] | None, Option(metavar="NAME=FLAGS", help="With --build, measure these flags. It can be repeated.")
    ] = None,
    pattern: Annotated[
        str | None, Option(metavar="REGEX", help="Judge by the figure in this pattern's group, in the output.")
    ] = None,
    unit: Annotated[str | None, Option(help="The unit of that figure, such as ms or MB/s.")] = None,
    input: Annotated[str | None, Option(metavar="FILE", help="What every run gets on its standard input.")] = None,
    together: Together = False,
    seconds: Annotated[float, Option(help="Stop measuring after this long, decided or not.")] = 60,
    margin: Annotated[float, Option(help="A change within this fraction counts as equivalent.")] = 0.02,
    fail_on: FailOn = None,
    tolerance: Tolerance = 0.1,
    store: Annotated[str | None, Option(metavar="DIR", help="Keep the measurements in this store.")] = None,
    output_format: OutputFormat = Format.table,
) -> None:
    """Measure what the mitigations that need no reboot cost one command, or compare commands."""
    result = sb.cost(
        *commands,
        build=build,
        compiler=compiler,
        only=names(only),
        flags=flags or (),
        pattern=pattern,
        unit=unit,
        input=input or _our_own_input(),
        together=together,
        seconds=seconds,
        margin=margin,
        fail_on=fail_on,
        tolerance=tolerance,
        store=store,
        progress=True,
    )
    print_comparison(result, output_format)
    if fail_on:
        exit_if_slower(result.regressions(tolerance=tolerance))


def _our_own_input() -> str | None:
    """Standard input, where it is a file. A pipe may be a script's own, which must not be emptied or waited for."""
    ours = Path("/dev/stdin")
    if ours.is_fifo() and _bytes_in_the_pipe():
        warn_once("The command gets nothing from the pipe on standard input. To feed it, use --input /dev/stdin.")
    return str(ours) if ours.is_file() else None


def _bytes_in_the_pipe() -> int:
    import fcntl  # which Windows lacks
    import termios

    return int.from_bytes(fcntl.ioctl(0, termios.FIONREAD, bytes(4)), sys.byteorder)


def experiment(
    plan: Annotated[str, Argument(help="A TOML file, such as `spectrebench plan` prints.")],
    store: Store = "results",
    dry_run: Annotated[bool, Option("--dry-run", help="Show the schedule and its duration.")] = False,
    reboot: Annotated[list[str] | None, Option(metavar="HOST", help="Allow reboots of this server.")] = None,
    fail_on: FailOn = None,
    tolerance: Tolerance = 0.1,
    output_format: OutputFormat = Format.table,
) -> None:
    """Boot each config, measure, and give a verdict. Run it again to resume."""
    consented = [host for given in reboot or [] for host in names(given)]
    outcome = sb.experiment(
        plan, store=store, dry_run=dry_run, reboot=consented, fail_on=fail_on, tolerance=tolerance, progress=True
    )
    if outcome.comparison is None:
        print(outcome)
        if fail_on and not dry_run:
            raise InputError("Cannot tell whether anything is slower, since the experiment has not finished.")
        return
    if spared := (outcome.schedule["status"] == "not needed").sum():
        tell(f"Stopped early, since the answer is in: {spared} steps were not needed.")
    print_comparison(outcome.comparison, output_format)
    if outcome.next_step:
        (print if output_format is Format.table else tell)(f"\n{outcome.next_step}")
    if fail_on:
        exit_if_slower(outcome.comparison.regressions(tolerance=tolerance))
