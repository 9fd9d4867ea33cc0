"""Writing a plan from what is active on a machine."""

from collections.abc import Sequence
from pathlib import Path

from spectrebench._measure import designs
from spectrebench._measure.boot.method import BootMethod, BootRequest
from spectrebench._measure.boot.registry import ALL_TARGET_KEYS
from spectrebench._measure.compiler_design import compiler_presets
from spectrebench._measure.plan_text import plan_text
from spectrebench._model.errors import InputError, Option
from spectrebench._model.files import PathLike, local_path
from spectrebench._model.validation import validate
from spectrebench._model.words import as_list
from spectrebench._system.state import State
from spectrebench._targets.probing import state_of

_DESIGNS = ("on-off", "no-reboot", "compiler", "screening", "factorial", "leave-one-out", "variants")
_WITHOUT_REBOOTS = ("no-reboot", "compiler")


def write_plan(
    design: str = "on-off",
    *,
    factors: Sequence[str] = (),
    suites: Sequence[str] | None = None,
    blocks: int | None = None,
    target: str | None = None,
    hosts: Sequence[str] = (),
    kernel: PathLike | None = None,
    system: PathLike | State | None = None,
    boots: int | None = None,
    compiler: str | None = None,
    together: bool = False,
) -> str:
    """Write a plan for the mitigations that are active on the machine to be measured.

    Parameters
    ----------
    design : str, default "on-off"
        One of on-off, no-reboot (the per-process switches), compiler (the mitigations that it builds in),
        screening (which mitigation costs?), factorial, leave-one-out and variants (cheaper forms of the active ones).
    factors : list of str, optional
        For a factorial, such as pti, pcid and retpoline.
    suites : list of str, optional
        By default cdm6, or programs for no-reboot, or compiled for a compiler.
    blocks : int, optional
        How often each config is measured. By default 5, or what a screening needs.
    target : {"local", "vm", "ssh"}, optional
        By default what `hosts` and `kernel` imply.
    hosts : list of str, optional
        Servers. The first is looked at.
    kernel : path, optional
        A kernel image for guests. It is booted once, to look.
    system : path or State, optional
        The machine's state, as anything that `probe` reads, so that nothing is looked at.
    boots : int, optional
        For a screening, the boots in all. By default 24.
    compiler : {"gcc", "clang", "go"}, optional
        For the design compiler. By default the one that `cc` is.
    together : bool, default False
        For no-reboot and compiler: run all configs at once on one CPU. The suites compiled and compiled-go always do.

    Returns
    -------
    str
        The plan as TOML.

    Examples
    --------
    >>> import spectrebench as sb
    >>> print(sb.write_plan(system="meltdown: Mitigation: PTI"))
    suites = ...
    [configs.unpatched]
    cmdline = "mitigations=off"
    ...
    """
    _check_options(design, factors, blocks, boots, compiler, together)
    keys: dict[str, object] = {"kind": target or ("ssh" if hosts else "vm" if kernel else "local")}
    if hosts:
        keys["hosts"] = as_list(hosts)
    if kernel:
        keys["kernel"] = str(local_path(kernel).absolute())
    state = State() if design == "compiler" else state_of(system) or _look_at(keys)
    chosen = {
        "on-off": lambda: designs.on_off(state),
        "no-reboot": lambda: designs.no_reboot(state, together),
        "compiler": lambda: compiler_presets(_method_for(keys).machine(), compiler),
        "screening": lambda: designs.screening(state, boots or 24),
        "factorial": lambda: designs.factorial(state, as_list(factors)),
        "leave-one-out": lambda: designs.leave_one_out(state),
        "variants": lambda: designs.variants(state),
    }[design]()
    usual = {"no-reboot": "programs", "compiler": "compiled-go" if compiler == "go" else "compiled"}
    names = [usual.get(design, "cdm6")] if suites is None else as_list(suites)
    settings: dict[str, object] = {}
    if design in _WITHOUT_REBOOTS:  # blocks then cost nothing, and they are the evidence
        settings = {"repeats": 1, "warmup": False}
    if together or (design == "compiler" and suites is None and keys["kind"] != "vm"):
        settings["together"] = True
    return plan_text(chosen, names, blocks, keys, settings)


def _method_for(keys: dict[str, object]) -> BootMethod:
    target = validate(ALL_TARGET_KEYS, keys, "The target")
    host = getattr(target, "hosts", None) or [""]
    return target.boot_method(reboots=False)(BootRequest(target, host[0], {}, Path(), say=print))


def _look_at(keys: dict[str, object]) -> State:
    method = _method_for(keys)
    try:
        return method.default_state()
    finally:
        method.restore()


def _check_options(
    design: str, factors: Sequence[str], blocks: int | None, boots: int | None, compiler: str | None, together: bool
) -> None:
    """Refuse an option that the design does not take."""
    if design not in _DESIGNS:
        raise InputError(f"There is no design {design!r}. Choose {', '.join(_DESIGNS)}.")
    if factors and design != "factorial":
        raise InputError("Factors apply to the factorial design only. Leave them out.")
    if (boots is not None and design != "screening") or (blocks is not None and design == "screening"):
        raise InputError(
            "A screening is sized by ",
            Option("boots"),
            ", and every other design by ",
            Option("blocks"),
            ". Leave the other out.",
        )
    if boots is not None and not 0 < boots <= 1000:
        raise InputError(f"boots is {boots}. Give a number up to 1,000, such as 24.")
    if compiler and design != "compiler":
        raise InputError(Option("compiler"), " applies to the design compiler only. Leave it out.")
    if together and design not in _WITHOUT_REBOOTS:
        raise InputError(Option("together", True), " applies to the designs no-reboot and compiler only. Leave it out.")
