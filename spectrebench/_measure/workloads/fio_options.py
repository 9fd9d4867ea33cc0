"""Which of fio's own options a suite may set."""

import re
from collections.abc import Mapping

# fio has hundreds of options, many with a second name, and some delete the test file, run commands or change
# the drive's settings for good. So only these are let through, which shape the I/O inside our own file.
_HARMLESS = re.compile(
    r"description|ba|blockalign|rand(repeat|seed)|allrandrepeat|norandommap|softrandommap|rw_sequencer"
    r"|random_(generator|distribution)|percentage_random|offset_(increment|align)|number_ios|loops"
    r"|iodepth_(batch|batch_submit|batch_complete|batch_complete_min|batch_complete_max|low)"
    r"|serialize_overlap|io_submit_mode|fadvise_hint|fsync|fdatasync|end_fsync|fsync_on_close|write_barrier"
    r"|sync_file_range|sync|direct|buffered|atomic|overwrite|invalidate|pre_read|write_hint|lockfile"
    r"|startdelay|ramp_time|clocksource|nice|prio|prioclass|priohint|cmdprio_\w+|thinktime\w*|thinkcycles"
    r"|rate|rate_?(min|cycle)|rate_(process|ignore_thinktime|iops|iops_min)|max_latency|latency_\w+"
    r"|cpumask|cpus_allowed(_policy)?|numa_(cpu_nodes|mem_policy)|(iomem|mem)_align|hugepage_size"
    r"|(zero|refill|scramble)_buffers|buffer_compress_\w+|dedupe_\w+|verify|do_verify"
    r"|verify_(interval|offset|fatal|async|backlog|backlog_batch)|zone(size|range|skip)"
    r"|percentile_list|significant_figures|disk_util|gtod_(reduce|cpu)|disable_(lat|clat|slat|bw|bw_measurement)"
    r"|steadystate\w*|ss|ss_(dur|ramp|interval)|flow(_id|_sleep)?|stonewall|wait_for_previous|exitall\w*"
    r"|hipri|fixedbufs|registerfiles|sqthread_poll(_cpu)?|nonvectored|force_async|uncached|nowait|userspace_reap"
)

FioValue = str | int | float


def checked(options: Mapping[str, FioValue]) -> dict[str, FioValue]:
    """The options in fio's main spelling, with `buffered` as `direct`. Raises ValueError for any other."""
    plain: dict[str, FioValue] = {}
    for key, value in options.items():
        if not re.fullmatch(r"\w+", key) or not re.fullmatch(r"[\w.,:%/+-]+", str(value)):
            raise ValueError(f"{key!r} = {value!r} holds characters that fio would interpret")
        name = key.lower()
        if not _HARMLESS.fullmatch(name):
            raise ValueError(
                f"{key} cannot be set: fio rejects it, or spectrebench sets it, or it would reach outside its test file"
            )
        if name in ("direct", "buffered"):
            if str(value) not in ("0", "1", "True", "False") or "direct" in plain:
                raise ValueError("give one of direct and buffered, as 0 or 1")
            is_set = str(value) in ("1", "True")
            name, value = "direct", int(is_set if name == "direct" else not is_set)
        plain[name] = value
    return plain
