"""A recommendation in words and as a frame."""

import math
import textwrap
from collections.abc import Iterable

import pandas as pd

from spectrebench._analysis.recommend import Advice, Cost
from spectrebench._model.devices import short_names, shortened
from spectrebench._model.errors import InputError
from spectrebench._model.units import show_change
from spectrebench._model.words import as_list, joined, listing
from spectrebench._present import phrases
from spectrebench._system.catalogue import Vector
from spectrebench._system.protection import Decision, Why

CHOICE = """\
Say with --protect (protect= in Python) which attacks this machine must withstand. There is no default, since only
you know who runs code on it.

  user_kernel   A program reads the kernel's memory. Needed wherever anyone's untrusted code runs.
  user_user     A program reads another program's memory. Needed there too.
  guest_host    A virtual machine reads its host's memory. Needed wherever untrusted guests run.
  guest_guest   A virtual machine reads another one's memory. Needed there too.
  cross_thread  Code reads what its sibling thread on the same core is doing. This can turn SMT off.
  none          All code on this machine is trusted, and may read everything on it.

  A laptop, whose browser runs strangers' scripts:     --protect user_kernel,user_user
  A host of other people's virtual machines:           --protect guest_host,guest_guest,cross_thread
  Containers, CI jobs or logins for several tenants:   --protect user_kernel,user_user,cross_thread
  A single-tenant database that runs no foreign code:  --protect none

With none, an intruder who gets to run any code can also read the kernel's memory. If that matters, keep user_kernel."""

_NOT_MEASURED = "not measured"
_COLUMNS = (
    "mitigation",
    "decision",
    "reason",
    "parameters",
    "exposes",
    "cves",
    "cost",
    "ratio",
    "ci_low",
    "ci_high",
    "verdict",
)


def vectors(protect: str | Iterable[str] | None) -> frozenset[Vector]:
    names = [
        part.strip().lower().replace("-", "_") for text in as_list(protect) for part in text.split(",") if part.strip()
    ]
    if not names:
        raise InputError(CHOICE)
    if unknown := [name for name in names if name not in (*Vector, "none")]:
        raise InputError(f"There is no attack vector {listing(unknown)}. Choose from: {listing([*Vector, 'none'])}.")
    if "none" in names and len(set(names)) > 1:
        raise InputError("none stands alone: it means that no vector needs protection. Leave it out, or the others.")
    return frozenset(Vector(name) for name in names if name != "none")


def _cost(cost: Cost | None) -> str:
    if cost is None:
        return _NOT_MEASURED
    finding = cost.overall.finding
    interval = phrases.interval(finding.ci_low, finding.ci_high)
    text = f"{show_change(finding.ratio)} ({joined(interval, finding.verdict)})"
    if cost.slowed and not finding.verdict.is_loss:
        worst = min(cost.slowed, key=lambda one: one.finding.ratio)
        text += f", and {show_change(worst.finding.ratio)} in {worst.response.label}"
    return f"{text}, measured together as {' and '.join(cost.mitigations)}" if len(cost.mitigations) > 1 else text


def _decision(decision: Decision) -> str:
    return "drop" if decision.parameters else "keep"


def frame(advice: Advice) -> pd.DataFrame:
    rows: list[tuple[object, ...]] = []
    for decision in advice.decisions:
        entry, cost = decision.mitigation, advice.costs.get(decision.mitigation.name)
        finding = cost.overall.finding if cost else None
        figures = (finding.ratio, finding.ci_low, finding.ci_high, finding.verdict.value) if finding else ()
        words = (decision.why.value, " ".join(decision.parameters), entry.exposes, " ".join(entry.cves), _cost(cost))
        rows.append((entry.name, _decision(decision), *words, *(figures or (math.nan, math.nan, math.nan, None))))
    for name in advice.unknown:
        reason = "it is not in the catalogue"
        rows.append((name, "keep", reason, "", "Not known.", "", _NOT_MEASURED, math.nan, math.nan, math.nan, None))
    return pd.DataFrame(rows, columns=list(_COLUMNS))


def missing(advice: Advice) -> list[str]:
    """A sentence for each protection that is needed and lacking."""
    return [
        f"{gap.name} is open to {listing(sorted(gap.vectors))}: the kernel reports {gap.reported!r}."
        for gap in advice.gaps
    ]


def _remedy(advice: Advice) -> str:
    words = (advice.state.cmdline or "").split()
    turned_off = [
        word
        for word in words
        if word.endswith("=off") or word.startswith(("nopti", "nospec", "mitigations=,", "kpti=0"))
    ]
    if turned_off:
        return f"Take {' '.join(turned_off)} off the kernel's command line first, and ask again after a reboot."
    if all(gap.name == "smt" for gap in advice.gaps):
        return "The command line below closes that, by turning SMT off."
    return (
        "Check the kernel's command line, and update the kernel and the microcode. In a guest, the host must do that."
    )


def gain(advice: Advice) -> str:
    dropped = [decision.mitigation for decision in advice.decisions if decision.parameters]
    if not dropped:
        return ""
    if advice.gain is None:
        return "The gain has not been measured. `spectrebench plan screening` finds what each mitigation costs."
    finding, group = advice.gain, advice.group
    where = shortened(f" on {group.label}", short_names(group.key)) if group and group.label else ""
    interval = phrases.interval(finding.ci_low, finding.ci_high)
    text = f"Expect performance to change by {show_change(finding.ratio)}{where}"
    text += f" (interval {interval})." if interval else "."
    if not finding.is_firm:
        text += " That is provisional."
    unmeasured = [entry.name for entry in dropped if entry.is_active(advice.state) and entry.name not in advice.costs]
    if unmeasured and advice.costs:
        text += f" That leaves out {listing(unmeasured)}, which was not measured."
    if any(decision.why is Why.ONLY_MICROCODE_NEEDED for decision in advice.decisions):
        text += " SRSO keeps its microcode, so a little of its cost may stay."
    if any("nosmt" in parameter for parameter in advice.parameters):
        text += " Turning SMT off has a cost of its own, which is not in this figure."
    if group and any(series.emulated for series in group.series):
        text += " The machine was emulated, so this says nothing about hardware."
    return text


def text(advice: Advice, plan: str) -> str:
    parts = []
    if advice.gaps:
        lines = [
            "This machine LACKS protection that you need:",
            *(f"  {line}" for line in missing(advice)),
            _remedy(advice),
        ]
        parts.append("\n".join(lines))
    machine = joined(advice.state.host, advice.state.cpu.model) or "this machine"
    parts.append(f"For {machine}, protecting {listing(sorted(advice.protect)) or 'no vector'}:")
    if advice.measured_elsewhere:
        parts.append("The measurements are from another kind of CPU, so their costs are not used.")
    for row in frame(advice).sort_values("decision", kind="stable").itertuples():
        details = [f"Cost: {row.cost}.", f"Without it: {row.exposes} {row.cves}"]
        wrapped = (
            textwrap.fill(line, 110, initial_indent=" " * 6, subsequent_indent=" " * 6, break_on_hyphens=False)
            for line in details
        )
        parts.append("\n".join([f"{str(row.decision).upper():5} {row.mitigation}, since {row.reason}.", *wrapped]))
    if advice.variants:
        names = listing(" ".join(variant.parameters) for variant in advice.variants)
        parts.append(f"Cheaper forms of what is kept would still protect you, and are in the plan below: {names}.")
    if advice.parameters:
        parts.append(
            joined(
                "Add this to the kernel's command line:",
                f"    {' '.join(advice.parameters)}",
                gain(advice),
                separator="\n",
            )
        )
    else:
        parts.append("Nothing may go, so leave the kernel's command line as it is.")
    if plan:
        parts.append(
            "Nothing has been changed. "
            f"To confirm it first, run this plan with `spectrebench experiment`:\n\n{plan.rstrip()}"
        )
    return "\n\n".join(parts)
