"""Running one suite in the current boot."""

import os
from typing import TYPE_CHECKING

from spectrebench._errors import InputError
from spectrebench._experiment.progress import Progress
from spectrebench._experiment.session import Session
from spectrebench._store.location import Store
from spectrebench._targets.local import LocalTarget
from spectrebench._targets.ssh import SshTarget
from spectrebench._text import PathLike
from spectrebench._toml import validate
from spectrebench._workloads.driver import Options
from spectrebench._workloads.suites import SuiteSource, built_in, load_suite, refuse_unused

if TYPE_CHECKING:  # pandas is slow to load, so that waits until the run is being prepared
    import pandas as pd


def run(
    suite: SuiteSource,
    *,
    config: str,
    store: PathLike = "results",
    directory: PathLike | None = None,
    repeats: int | None = None,
    runtime: float | None = None,
    size: str | int | None = None,
    quick: bool = False,
    host: str | None = None,
    device: str | None = None,
    ssh: str | None = None,
    engine: str | None = None,
    destroy_data: bool = False,
    connection: str | None = None,
    beyond_ram: bool = False,
    trace: PathLike | None = None,
    progress: bool | None = None,
) -> "pd.DataFrame":
    """Run a suite on this machine, or on the server `ssh`, and return what it stored.

    `suite` is a built-in name, a TOML file, or a dictionary in that file's form. `config` names the
    mitigation setting of this boot. Tests work in a folder of their own inside `directory` (by
    default the current one); a block device there is read-only unless `destroy_data` is true.
    `repeats`, `runtime` (seconds) and `size` replace the suite's, and `quick` makes a smoke run.
    `host` and `device` replace the detected names. `engine` is for fio, `connection` and
    `beyond_ram` for PostgreSQL, and `trace` for replay. `progress` shows the plan and a bar: by
    default only in a terminal or a notebook.
    """
    if not config.strip():
        raise InputError("config is empty. Name this boot's mitigation setting, such as patched.")
    loaded = load_suite(suite)
    if directory is not None and ssh is None:
        directory = os.path.expanduser(directory)  # noqa: PTH111
    chosen = {
        "repeats": repeats,
        "runtime": runtime,
        "size": size,
        "quick": quick,
        "directory": None if directory is None else os.fspath(directory),
        "device": device,
        "engine": engine,
        "destroy_data": destroy_data,
        "connection": connection,
        "beyond_ram": beyond_ram,
        "trace": trace,
    }
    options = validate(Options, chosen, "Cannot run")
    refuse_unused(options, [loaded])
    session = Session(loaded, options, LocalTarget() if ssh is None else SshTarget(ssh))
    destination = Store(store)
    destination.check_writable()
    with Progress(progress) as shown:
        shown.say(session.announcement())
        shown.expect(session.seconds)
        measured = session.run(destination, {"config": config} | ({"host": host} if host else {}), shown)
    from spectrebench._frames import to_frame

    return to_frame(measured)


def list_suites() -> "pd.DataFrame":
    """The built-in suites, with the packages that each needs and its rough length in seconds."""
    import pandas as pd

    return pd.DataFrame(
        {
            "suite": suite.name,
            "description": suite.defaults.description,
            "needs": " ".join(dict.fromkeys(suite.programs().values())),
            "workloads": suite.driver.passes(suite.specs, Options()),
            "seconds": round(suite.seconds(Options())),
        }
        for suite in map(load_suite, built_in())
    )
