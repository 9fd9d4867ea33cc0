"""Every way to reach a config. A new one takes one file, and one line here."""

from typing import Self

from pydantic import field_validator, model_validator

from spectrebench._measure.boot import by_hand, grub, guests, kexec, same_boot
from spectrebench._measure.boot.method import BootMethod
from spectrebench._model.validation import Strict, merged
from spectrebench._model.words import listing

METHODS: list[type[BootMethod]] = [
    guests.Guests,
    by_hand.ByHand,
    kexec.Kexec,
    grub.Grub,
]
#: Where a plan's configs differ only in per-process switches, these kinds of target are not rebooted.
_WITHOUT_REBOOT: dict[str, type[BootMethod]] = {"local": same_boot.ThisMachine, "ssh": same_boot.Server}


class TargetKeys(Strict):
    """The keys of a plan's [target] that choose the method."""

    kind: str = "vm"
    method: str | None = None

    @field_validator("kind")
    @classmethod
    def _known_kind(cls, kind: str) -> str:
        if kind not in (kinds := [method.kind for method in METHODS]):
            raise ValueError(f"there is no kind {kind!r} (the kinds are {listing(kinds)})")
        return kind

    @model_validator(mode="after")
    def _fits_kind(self) -> Self:
        names = [method.name for method in METHODS if method.kind == self.kind and method.name]
        if self.method is not None and names and self.method not in names:
            raise ValueError(f"method: there is no {self.method!r} (the methods are {listing(names)})")
        own = {*self.boot_method(reboots=True).keys.model_fields, *(["method"] if names else [])}
        if foreign := self.model_fields_set - own - {"kind"}:
            raise ValueError(
                f"{listing(sorted(foreign))} does not apply to the kind {self.kind}, "
                f"which takes {listing(sorted(own), 12)}"
            )
        return self

    def boot_method(self, reboots: bool) -> type[BootMethod]:
        if not reboots and self.kind in _WITHOUT_REBOOT:
            return _WITHOUT_REBOOT[self.kind]
        of_kind = [method for method in METHODS if method.kind == self.kind]
        return next((method for method in of_kind if method.name == self.method), of_kind[0])


#: `TargetKeys` with every method's own keys.
ALL_TARGET_KEYS: type[TargetKeys] = merged(TargetKeys, [method.keys for method in METHODS])
