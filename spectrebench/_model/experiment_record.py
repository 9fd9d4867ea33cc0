"""The `study` column: what an experiment or an import records about its own design."""

from dataclasses import asdict, dataclass, field, fields
from functools import lru_cache

from spectrebench._model.schema import from_json, to_json


@dataclass(frozen=True)
class ExperimentRecord:
    """The design behind some measurements. Every field can be absent."""

    id: str | None = None
    #: The plan's fingerprint.
    plan: str | None = None
    baseline: str | None = None
    seed: int | None = None
    #: The number of blocks that the plan asked for.
    blocks: int | None = None
    #: The block counts after which the result is looked at, each with its share of the error rate.
    looks: dict[int, float] = field(default_factory=dict)
    #: Each config's level of each factor.
    factors: dict[str, dict[str, bool]] = field(default_factory=dict)
    #: The tolerance of the gate whose decision ends it, if one does.
    gate: float | None = None
    #: The fingerprint without the seed and the folder. A newer experiment with the same one can take this one's place.
    question: str | None = None
    #: Whether its configs need boots, so that it is not measured again unasked.
    needs_boots: bool | None = None
    #: A digest of the files that its commands read, and one of the name of each that it wrote itself.
    files: str | None = None
    written: list[str] | None = None
    #: An import's mark that a boot named under two configs really is one boot.
    shared_boots: bool | None = None
    #: A digest of the path that an import read.
    source: str | None = None

    def to_text(self) -> str | None:
        return to_json({name: value for name, value in asdict(self).items() if value is not None and value != {}})


@lru_cache(maxsize=1024)
def read_experiment_record(text: object) -> ExperimentRecord:
    """The record in a cell. A user's own column of that name gives an empty one."""
    content = from_json(text)
    try:
        content["looks"] = {int(blocks): float(share) for blocks, share in (content.get("looks") or {}).items()}
        content["factors"] = {config: dict(levels) for config, levels in (content.get("factors") or {}).items()}
    except (AttributeError, TypeError, ValueError):
        return ExperimentRecord()
    return ExperimentRecord(
        **{known.name: content[known.name] for known in fields(ExperimentRecord) if known.name in content}
    )
