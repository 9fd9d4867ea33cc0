"""The choice between kexec and GRUB, where a plan does not name its method."""

from spectrebench._measure.boot import leftovers
from spectrebench._measure.boot.grub import Grub
from spectrebench._measure.boot.kexec import Kexec
from spectrebench._measure.boot.method import BootMethod
from spectrebench._measure.boot.server import ServerBoot


def settled(method: BootMethod, earlier: str | None) -> BootMethod:
    """The method to use. `earlier` names the one with which this experiment has already measured this machine."""
    if not isinstance(method, ServerBoot) or method.is_named_by_the_plan:
        return method
    kexec, grub = Kexec(method.request), Grub(method.request)
    kexec.target = grub.target = method.target
    if earlier:
        return grub if earlier == grub.name else kexec
    # Only the firmware resets every register. kexec is quicker, and works on LVM.
    preferred = [grub, kexec] if leftovers.can_be_carried(method.target.probe()) else [kexec, grub]
    return next((one for one in preferred if one.is_available()), preferred[0])
