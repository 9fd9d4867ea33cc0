"""The lease on a server: who is using it, and until when. A boot of ours ends by itself when its lease lapses."""

import json
import re
from dataclasses import dataclass

from spectrebench._model.own_boots import LEASE_UNIT

#: It holds the uptime at which the lease lapses, and the owner.
_FILE = "/run/spectrebench.lease"
_NOW = "read -r now _ < /proc/uptime; now=${now%.*}"
# Without default dependencies it starts at once, so it needs no network and outlasts emergency mode.
_UNIT_TEXT = """\
[Unit]
Description=Reboot into the protected default when the lease of spectrebench lapses
DefaultDependencies=no
IgnoreOnIsolate=yes
Conflicts=shutdown.target
Before=shutdown.target
FailureAction=reboot
[Service]
OOMScoreAdjust=-1000
ExecStart=/bin/sh -c {script}
"""
UNIT_FILE = f"/etc/systemd/system/{LEASE_UNIT}"
#: In /run the unit outlasts a reload of systemd, and is gone after any reboot.
TAKE_UNIT_OFF_THE_DISK = f"[ ! -e {UNIT_FILE} ] || mv -f {UNIT_FILE} /run/systemd/system/"


@dataclass(frozen=True)
class Lease:
    """The scripts that keep one owner's lease."""

    owner: str
    #: How long a renewal lasts.
    seconds: int
    #: How long a boot waits for its first renewal.
    first_seconds: int

    @property
    def _name(self) -> str:
        """The owner as one word that no shell expands."""
        return re.sub(r"[^\w@./-]", "_", self.owner, flags=re.ASCII) or "_"

    def _grant(self, seconds: int) -> str:
        return f'echo "$((now + {seconds})) {self._name}" > {_FILE}.new && mv -f {_FILE}.new {_FILE}'

    def naming_another_owner(self) -> str:
        """Prints the owner, if someone else holds a lease that has not lapsed, and then ends."""
        return (
            f"{_NOW}\n"
            f'if [ -e {_FILE} ] && read -r end owner < {_FILE} && [ "$owner" != {self._name} ] && [ $end -gt $now ]\n'
            'then echo "$owner"; exit; fi'
        )

    def renewing(self) -> str:
        """Takes or renews the lease, or else prints the other owner."""
        lock = f"umask 077; exec 9>> {_FILE}.lock; flock 9; umask 022"
        return f"{lock}\n{self.naming_another_owner()}\n{self._grant(self.seconds)}"

    def releasing(self) -> str:
        """The script that gives up the lease.

        For a boot that is not ours. In one of ours, it would end the boot.
        """
        return f"{self.naming_another_owner()}\nrm -f {_FILE} {_FILE}.lock /run/systemd/system/{LEASE_UNIT}"

    def watching(self, disarm: str) -> str:
        """Begins the lease, and fails once it has lapsed or cannot be read."""
        return (
            f"{_NOW}; {self._grant(self.first_seconds)}\n"
            f"while {_NOW}; read -r end _ < {_FILE} && [ $end -gt $now ]; do sleep {max(self.seconds // 10, 1)}; done\n"
            f"({disarm})\n"
            "exit 1"
        )

    def unit(self, disarm: str) -> str:
        """The systemd unit that runs `watching`. systemd reads JSON's quoting, and expands $ and %."""
        return _UNIT_TEXT.format(script=json.dumps(self.watching(disarm)).replace("$", "$$").replace("%", "%%"))
