"""A design as the text of a plan."""

from collections.abc import Mapping, Sequence

import tomli_w

from spectrebench._measure.designs import PlanOutline
from spectrebench._measure.plan import load_plan
from spectrebench._model.text_table import printable

_USUAL_BLOCKS = 5


def plan_text(
    design: PlanOutline,
    suites: Sequence[object],
    blocks: int | None,
    target: Mapping[str, object],
    settings: Mapping[str, object],
) -> str:
    """TOML that has been checked as a plan, with the design's remarks as comments."""
    configs = {}
    for name, config in design.configs.items():
        cmdline = {} if config.prctl or config.env or config.registry else {"cmdline": config.cmdline}
        configs[name] = cmdline | config.model_dump(exclude_defaults=True)
    plan = {
        "suites": list(suites),
        "baseline": next(iter(configs)),
        "blocks": (design.blocks or _USUAL_BLOCKS) if blocks is None else blocks,
        **settings,
        "target": {**target, **design.target},
        "configs": configs,
    }
    load_plan(plan)
    comments = "".join(f"# {printable(' '.join(remark.split()))}\n" for remark in design.remarks)
    return comments + tomli_w.dumps(plan)
