"""A storage test's metrics, from the figures of its read and write directions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

_STORED = {99.0: "latency_p99", 99.9: "latency_p999"}


@dataclass(frozen=True)
class Direction:
    """One job's reads, or its writes."""

    throughput: float
    iops: float
    latency_mean: float | None = None
    #: Seconds, for each percentile that the tool printed.
    percentiles: Mapping[float, float] = field(default_factory=dict)
    #: The part of `latency_mean` after the submitting system call, where the tool tells them apart.
    completion_latency_mean: float | None = None
    requests: float = 0


def storage_metrics(directions: Mapping[str, Sequence[Direction]]) -> dict[str, float]:
    """Totals over all jobs and directions, and for a mixed test each direction's own figures."""
    active = {name: jobs for name, jobs in directions.items() if jobs}
    metrics = _totals([job for jobs in active.values() for job in jobs])
    if len(active) > 1:
        for name, jobs in active.items():
            metrics |= {f"{name}_{metric}": value for metric, value in _totals(jobs).items()}
    return metrics


def _totals(jobs: Sequence[Direction]) -> dict[str, float]:
    iops = sum(job.iops for job in jobs)
    totals = {"throughput": float(sum(job.throughput for job in jobs)), "iops": float(iops)}
    means = {
        "latency_mean": [job.latency_mean for job in jobs],
        "completion_latency_mean": [job.completion_latency_mean for job in jobs],
    }
    for metric, latencies in means.items():
        if iops and all(latencies):
            totals[metric] = sum(
                (latency or 0) * (job.iops / iops) for latency, job in zip(latencies, jobs, strict=True)
            )
    # Percentiles of several jobs cannot be combined.
    return totals | percentile_metrics(jobs[0].percentiles) if len(jobs) == 1 else totals


def percentile_metrics(percentiles: Mapping[float, float]) -> dict[str, float]:
    return {metric: percentiles[percent] for percent, metric in _STORED.items() if percent in percentiles}
