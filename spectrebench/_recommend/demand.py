"""What the user wants protected, as `protect` gives it."""

from collections.abc import Iterable
from dataclasses import dataclass

from spectrebench._model.errors import InputError, Option, Part
from spectrebench._model.words import as_list, listing
from spectrebench._recommend.protection.exposure import with_implied
from spectrebench._system.catalogue import Vector

NO_CROSS_THREAD = "no_cross_thread"
_VECTORS = """ which attacks this machine must withstand. There is no default, since only you know who runs
code on it.

  user_kernel      A program reads the kernel's memory. Needed wherever anyone's untrusted code runs.
  user_user        A program reads another program's memory. Needed there too, and implies user_kernel.
  guest_host       A virtual machine reads its host's memory. Needed wherever untrusted guests run.
  guest_guest      A virtual machine reads another one's memory. Needed there too, and implies guest_host.
  cross_thread     Code reads what its sibling thread on the same core is doing. This can turn SMT off.
  no_cross_thread  Beside the first four: untrusted code never shares a core with secrets, or you accept that risk.
  none             All code on this machine is trusted, and may read everything on it.
"""
_USUAL_CHOICES = {
    "A laptop, whose browser runs strangers' scripts:": "user_kernel,user_user",
    "A host of other people's virtual machines:": "guest_host,guest_guest,cross_thread",
    "Containers, CI jobs or logins for several tenants:": "user_kernel,user_user,cross_thread",
    "A single-tenant database that runs no foreign code:": "none",
}
_RISK_OF_NONE = (
    "With none, an intruder who gets to run any code can also read the kernel's memory. "
    "If that matters, keep user_kernel."
)


@dataclass(frozen=True)
class Demand:
    asked: frozenset[Vector]
    #: Whether an attack from a core's other thread is not to be reported. That lets nothing more be dropped.
    accepts_siblings: bool = False

    @property
    def vectors(self) -> frozenset[Vector]:
        """The vectors that were asked for, together with the ones that they need."""
        return with_implied(self.asked)

    @property
    def words(self) -> list[str]:
        return [*sorted(self.vectors), *([NO_CROSS_THREAD] if self.accepts_siblings else [])]


def nothing_chosen() -> InputError:
    """The error that explains the attack vectors, and the usual choices among them."""
    parts: list[Part] = ["Say with ", Option("protect"), _VECTORS]
    for machine, choice in _USUAL_CHOICES.items():
        parts += [f"\n  {machine:53}", Option("protect", choice)]
    return InputError(*parts, f"\n\n{_RISK_OF_NONE}")


def demand_of(protect: str | Iterable[str] | None) -> Demand:
    parts = (part.strip() for text in as_list(protect) for part in text.split(","))
    names = {part.lower().replace("-", "_") for part in parts if part}
    choices = [*Vector, NO_CROSS_THREAD, "none"]
    if not names:
        raise nothing_chosen()
    if unknown := names.difference(choices):
        raise InputError(f"There is no attack vector {listing(sorted(unknown))}. Choose from: {listing(choices, 7)}.")
    if "none" in names and len(names) > 1:
        raise InputError("none stands alone: it means that no vector needs protection. Leave it out, or the others.")
    if {Vector.CROSS_THREAD, NO_CROSS_THREAD} <= names:
        raise InputError("cross_thread and no_cross_thread say the opposite. Leave one of them out.")
    if names == {NO_CROSS_THREAD}:
        raise InputError("no_cross_thread names no vector to protect. Add those that you need, such as user_kernel.")
    return Demand(frozenset(vector for vector in Vector if vector in names), NO_CROSS_THREAD in names)


def require_known_gate(fail_on: str | None) -> None:
    if fail_on not in (None, "exposed"):
        raise InputError(f'fail_on is {fail_on!r}. It can only be "exposed".')
