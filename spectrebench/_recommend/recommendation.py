"""`recommend`, and the result that it returns."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd

from spectrebench._compare.comparison import Comparison, analysis_of
from spectrebench._compare.forms import export
from spectrebench._measure.boot.config import Config
from spectrebench._measure.designs import PlanOutline
from spectrebench._measure.plan_text import plan_text
from spectrebench._measure.workloads.suites import built_in
from spectrebench._model.errors import SpectrebenchError
from spectrebench._model.files import PathLike
from spectrebench._model.text_table import printable
from spectrebench._recommend import exposure_table, exposure_words, words
from spectrebench._recommend.advice import ProtectionAdvice, advise_on, most_protected_state
from spectrebench._recommend.demand import demand_of, require_known_gate
from spectrebench._system.state import State
from spectrebench._targets.probing import probe, state_of


class Recommendation:
    """Which mitigations may go, as `recommend` returns it. It displays itself.

    Attributes
    ----------
    cmdline : str
        What to add to the kernel's command line. Empty when nothing may go.
    table : pandas.DataFrame
        A row for each mitigation: its `decision` (keep or drop), what dropping it `exposes`, its `cves`,
        its `cost`, whether it is `opt_in`, and the `source` of these facts in the kernel.
    missing : list of str
        Each protection that is needed, and that the machine lacks.
    unknown : list of str
        Each protection that is needed, and of which the state does not tell.
    exposures : pandas.DataFrame
        A row for each flaw, as in the table of `inventory`.
    gain : tuple of float or None
        The ratio of performance to expect from `cmdline`, and its interval's ends. None where it was not measured.
    plan : str
        A plan that confirms it, as TOML. Empty when there is nothing to confirm.

    Examples
    --------
    >>> import spectrebench as sb
    >>> sb.recommend(protect="user_kernel", system="meltdown: Vulnerable").missing
    ["meltdown is open to user_kernel: the kernel reports 'Vulnerable'."]
    """

    def __init__(self, _advice: ProtectionAdvice) -> None:
        self._advice = _advice
        self.cmdline: str = " ".join(_advice.parameters)
        self.table: pd.DataFrame = words.frame(_advice)
        found = _advice.assessment
        self.missing: list[str] = [exposure_words.sentence(gap, found) for gap in found.lacking]
        self.unknown: list[str] = [exposure_words.sentence(gap, found) for gap in found.unknown]
        self.exposures: pd.DataFrame = exposure_table.frame(exposure_table.rows_of(found, found.protection.state.host))
        gain = _advice.gain
        self.gain: tuple[float, float, float] | None = (gain.ratio, gain.ci_low, gain.ci_high) if gain else None
        self.plan: str = _confirming_plan(_advice)

    def to_json(self) -> str:
        """Give the recommendation as JSON.

        Returns
        -------
        str
            One object with `missing`, `unknown`, `exposures`, `protect`, `mitigations`, `cmdline`, `gain` and `plan`.

        Examples
        --------
        >>> import json
        >>> import spectrebench as sb
        >>> json.loads(sb.recommend(protect="user_user").to_json())["protect"]
        ['user_kernel', 'user_user']
        """
        gain = self.gain and {
            name: None if pd.isna(value) else value
            for name, value in zip(("ratio", "ci_low", "ci_high"), self.gain, strict=True)
        }
        return export.to_json(
            {
                "missing": self.missing,
                "unknown": self.unknown,
                "exposures": self.exposures,
                "protect": self._advice.assessment.demand.words,
                "mitigations": self.table,
                "cmdline": self.cmdline,
                "gain": gain,
                "plan": self.plan,
            }
        )

    def __repr__(self) -> str:
        return printable(words.text(self._advice, self.plan))

    def _repr_html_(self) -> str:
        return words.for_a_notebook(self._advice, self.plan)


def _confirming_plan(advice: ProtectionAdvice) -> str:
    configs = {"current": Config()}
    if advice.parameters:
        configs["recommended"] = Config(cmdline=" ".join(advice.parameters))
    for variant in advice.variants:
        configs[variant.parameters[-1]] = Config(cmdline=" ".join([*advice.parameters, *variant.parameters]))
    if len(configs) == 1:
        return ""
    measured = [suite for series in (advice.group.series if advice.group else []) for suite in series.values("suite")]
    suites = [suite for suite in dict.fromkeys(measured) if suite in built_in()] or ["kernel", "programs"]
    remarks = ['For a server, set kind = "ssh" and list it in hosts.']
    return plan_text(PlanOutline(configs, remarks=remarks), suites, None, {"kind": "local"}, {})


def recommend(
    result: Comparison | None = None,
    *,
    protect: str | Sequence[str] = (),
    system: PathLike | State | None = None,
    fail_on: Literal["exposed"] | None = None,
) -> Recommendation:
    """Say which mitigations may safely go, and what that would gain. Nothing is changed.

    A mitigation is kept unless a model of the kernel shows that dropping it opens nothing which is protected.

    Parameters
    ----------
    result : Comparison, optional
        An experiment on this machine, best a screening. Without it, the advice rests on `protect` alone.
    protect : str or list of str
        The attack vectors that must stay protected: user_kernel, user_user, guest_host, guest_guest and
        cross_thread. Or "none". user_user implies user_kernel, and guest_guest implies guest_host. Add
        no_cross_thread where untrusted code never shares a core with secrets, or where you accept that risk. Without
        it, the error explains these choices.
    system : path or State, optional
        The machine's state, as anything that `probe` reads. By default the one that `result` recorded, or else
        this machine's.
    fail_on : "exposed", optional
        Raise SpectrebenchError if a needed protection is lacking, or if that is unknown.

    Returns
    -------
    Recommendation
        Keep or drop for each mitigation, the command line, and a plan that confirms it.

    Examples
    --------
    >>> import spectrebench as sb
    >>> advice = sb.recommend(protect=["user_kernel"], system="meltdown: Mitigation: PTI")
    >>> advice.table[["mitigation", "decision", "cost"]].to_numpy().tolist()
    [['pti', 'keep', 'not measured']]
    """
    require_known_gate(fail_on)
    demand = demand_of(protect)
    analysis = analysis_of(result) if result is not None else None
    state = state_of(system) or (most_protected_state(analysis.frame) if analysis else None) or probe()
    advice = Recommendation(advise_on(state, demand, analysis))
    if fail_on and (advice.missing or advice.unknown):
        raise SpectrebenchError(
            " ".join(["This machine is not shown to be protected.", *advice.missing, *advice.unknown])
        )
    return advice
