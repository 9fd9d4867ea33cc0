"""A storage test's metrics, from the figures of its read and write directions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Direction:
    """One job's reads, or its writes."""

    throughput: float
    iops: float
    latency_mean: float | None = None
    percentiles: Mapping[str, float] = field(default_factory=dict)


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
    if len(jobs) == 1:  # percentiles of several jobs cannot be combined
        mean = {"latency_mean": jobs[0].latency_mean} if jobs[0].latency_mean else {}
        return totals | mean | dict(jobs[0].percentiles)
    if iops and all(job.latency_mean for job in jobs):
        totals["latency_mean"] = sum((job.latency_mean or 0) * job.iops for job in jobs) / iops
    return totals
