"""fio's log of throughput over time, which every repeat keeps."""

from spectrebench._formats.fio_details import read_bandwidth_log
from spectrebench._stats.falls import fall_in

_FEWEST_POINTS, _MOST_POINTS = 10, 120
# Each thread has its own lines.
_MOST_LINES = 2000
_USUAL_SECONDS, _SHORTEST_SECONDS = 0.25, 0.01
# In less time than this, one hiccup would pass for a fall.
_SECONDS_TO_JUDGE = 0.8


def options(name: str, runtime: float, threads: int) -> dict[str, object]:
    """fio's options for the log. It keeps the averages in memory, and writes them after the job has ended."""
    most_points = min(max(_MOST_LINES // threads, _FEWEST_POINTS), _MOST_POINTS)
    points = min(max(runtime / _USUAL_SECONDS, _FEWEST_POINTS), most_points)
    interval = max(runtime / points, _SHORTEST_SECONDS)
    return {"write_bw_log": name, "per_job_logs": 0, "log_avg_msec": round(1000 * interval)}


def file_name(name: str) -> str:
    return f"{name}_bw.log"


def fall_within(log: str) -> float:
    """The share of its speed that a repeat clearly lost as it ran, or 0."""
    curve = read_bandwidth_log(log)
    # fio's first line can count requests from before its own clock began.
    return fall_in(curve.speeds[1:]) if curve and curve.seconds[-1] >= _SECONDS_TO_JUDGE else 0
