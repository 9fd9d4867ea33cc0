"""Running one suite in the current boot."""

import os
from typing import TYPE_CHECKING

from spectrebench._measure.boot.method import Booted
from spectrebench._measure.progress import Progress
from spectrebench._measure.recording import Recorder
from spectrebench._measure.suite_run import SuiteRun
from spectrebench._measure.workloads.registry import ALL_OPTIONS
from spectrebench._measure.workloads.suites import SuiteSource, built_in, load_suite, refuse_unused
from spectrebench._model.errors import InputError, warn
from spectrebench._model.files import PathLike, local_path
from spectrebench._model.schema import Measurement
from spectrebench._model.validation import validate
from spectrebench._store.location import Store
from spectrebench._targets.local import this_machine
from spectrebench._targets.ssh import SshTarget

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
    progress: bool | None = None,
    count_entries: bool = False,
    engine: str | None = None,
    destroy_data: bool = False,
    precondition: bool = False,
    precondition_limit: int | None = None,
    trace: PathLike | None = None,
    connection: str | None = None,
    beyond_ram: bool = False,
) -> "pd.DataFrame":
    """Run a suite in the current boot, and store what it measures.

    Parameters
    ----------
    suite : str, path or dict
        A built-in name, a TOML file, or a dictionary in that file's form.
    config : str
        The name of this boot's mitigation setting, such as "patched".
    store : path or URI, default "results"
        Where the results go.
    directory : path, optional
        Tests work in a folder of their own inside this one, by default the current one. It can be a block device.
    repeats, runtime, size : optional
        These replace the suite's defaults. `runtime` is in seconds, and `size` is like "1G".
    quick : bool, default False
        Make it a smoke run of well under a minute.
    host, device : str, optional
        These replace the detected names.
    ssh : str, optional
        Run on this server, through your own OpenSSH set-up.
    progress : bool, optional
        Show the plan and the time left. By default only in a terminal or a notebook.
    count_entries : bool, default False
        Count each workload's kernel entries, in the warm-up or else in one more untimed round. It needs root and perf.
    engine : str, optional
        fio's engine: libaio, io_uring or psync.
    destroy_data : bool, default False
        Let fio overwrite the raw device that `directory` names.
    precondition : bool, default False
        Write to the test file until the drive's speed is steady, before any fio test. It wears an SSD.
    precondition_limit : int, optional
        The most seconds that this may take. By default 1800, or 15 with `quick`.
    trace : path, optional
        Your own trace, for the apps suite: one that `record` made, or a fio log.
    connection : str, optional
        Your PostgreSQL server, in place of a throwaway one.
    beyond_ram : bool, default False
        Add pgbench's scale that exceeds RAM.

    Returns
    -------
    pandas.DataFrame
        The measurements that it stored.

    Examples
    --------
    >>> import tempfile
    >>> import spectrebench as sb
    >>> suite = {"tool": "command", "workloads": [{"name": "nap", "command": "sleep 0.01"}]}
    >>> sb.run(suite, config="patched", quick=True, store=tempfile.mkdtemp())["metric"].tolist()
    ['duration', 'cpu_time', 'duration', 'cpu_time']
    """
    if not config.strip():
        raise InputError("config is empty. Name this boot's mitigation setting, such as patched.")
    loaded = load_suite(suite)
    if directory is not None:
        directory = os.fspath(local_path(directory) if ssh is None else directory)
    given = {
        "repeats": repeats,
        "runtime": runtime,
        "size": size,
        "quick": quick,
        "count_entries": count_entries,
        "directory": directory,
        "device": device,
        "engine": engine,
        "destroy_data": destroy_data,
        "precondition": precondition,
        "precondition_limit": precondition_limit,
        "trace": trace and os.fspath(trace),
        "connection": connection,
        "beyond_ram": beyond_ram,
    }
    options = validate(ALL_OPTIONS, given, "Cannot run")
    refuse_unused(options, [loaded])
    suite_run = SuiteRun(loaded, options, Booted(this_machine() if ssh is None else SshTarget(ssh)))
    destination = Store(store)
    destination.check_writable()
    identity = Measurement(config=config, host=host) if host else Measurement(config=config)
    with Progress(progress) as shown:
        shown.say(suite_run.announcement())
        if warning := suite_run.driver.warning():
            warn(warning)
        shown.expect(loaded.seconds(options))
        with (
            Recorder(destination, [suite_run]) as recorder,
            suite_run.prepared(recorder.writer, config, shown, counts=True),
        ):
            suite_run.begin(identity)
            for one in suite_run.passes():
                suite_run.take(one)
                recorder.end_round()
    return _as_frame(suite_run)


def _as_frame(suite_run: SuiteRun) -> "pd.DataFrame":
    """The run's measurements. A fall in speed is said now, as it will be in any comparison of them."""
    from spectrebench._compare.caveats.falls import find_falls
    from spectrebench._compare.view.falls import fall_in_words
    from spectrebench._model.frames import to_frame

    frame = to_frame(suite_run.table())
    for fall in find_falls(frame):
        warn(fall_in_words(fall, str, str))
    return frame


def list_suites() -> "pd.DataFrame":
    """List the built-in suites.

    Returns
    -------
    pandas.DataFrame
        Each suite's description, the packages that it needs, and its rough length in seconds.

    Examples
    --------
    >>> import spectrebench as sb
    >>> sb.list_suites().set_index("suite").loc["cdm6", "needs"]
    'fio'
    """
    import pandas as pd

    defaults = ALL_OPTIONS()
    return pd.DataFrame(
        {
            "suite": suite.name,
            "description": suite.keys.description,
            "needs": " ".join(dict.fromkeys(suite.programs(defaults).values())),
            "workloads": suite.job_count(defaults),
            "seconds": round(suite.seconds(defaults)),
        }
        for suite in map(load_suite, built_in())
    )
