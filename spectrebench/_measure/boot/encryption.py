"""Whether a server's encrypted volumes unlock with nobody at its console.

A boot that waits for a passphrase before the lease has begun never ends. The server's default boot would wait too, so
even the way back would leave it out of reach.
"""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass

from spectrebench._measure.boot.grub_entry import FIND_GRUB

#: Each line is a word for the kind of fact, and the fact.
_SURVEY = f"""\
beneath() {{ lsblk -snro TYPE,NAME "$(findmnt -nvo SOURCE -T "$2")" 2>/dev/null | sed -n "s/^crypt /$1 /p"; }}
beneath root /; beneath root /usr
grub=$({FIND_GRUB})
[ -z "$grub" ] || beneath grub /boot/$grub
zfs get -Ho value encryption "$(findmnt -no SOURCE /)" 2>/dev/null | sed -n 's/^aes/zfs &/p'
sed -En 's/^[[:space:]]*([^#[:space:]])/crypttab \\1/p' /etc/crypttab 2>/dev/null
ls /etc/cryptsetup-keys.d 2>/dev/null | sed -n 's/\\(.*\\)[.]key$/key \\1/p'
in_initramfs=$(systemctl show --value -p InitRDTimestampMonotonic)
if command -v dracut >/dev/null && [ "${{in_initramfs:-0}}" != 0 ]; then echo initramfs dracut; fi"""
# It asks the TPM or the key server for the key, as a boot does, and opens nothing.
_TRY_TOKENS = """\
exec < /dev/null 2>/dev/null
device=$(cryptsetup status {name} | sed -n 's/^ *device: *//p')
if cryptsetup open --test-passphrase --token-only --token-type systemd-tpm2 "$device" >/dev/null; then echo unlocks; fi
for slot in $(clevis luks list -d "$device" | cut -d : -f 1); do
    if clevis luks pass -d "$device" -s "$slot" >/dev/null; then echo unlocks; fi
done"""
_NO_KEY_FILE = ("none", "-")
#: Of the key scripts that Debian ships, these ask nothing.
_SILENT_KEY_SCRIPT = re.compile(r"(.*/)?(passdev|decrypt_derived)")

#: Runs a script as root and gives what it printed. Its second argument names the script in an error.
AsRoot = Callable[[str, str], str]


@dataclass(frozen=True)
class Volume:
    """An encrypted volume, as /etc/crypttab describes it."""

    name: str
    key_file: str = "none"
    options: tuple[str, ...] = ()

    @property
    def is_awaited(self) -> bool:
        return not {"noauto", "nofail"} & set(self.options)

    @property
    def has_its_own_key(self) -> bool:
        scripts = [option.removeprefix("keyscript=") for option in self.options if option.startswith("keyscript=")]
        if scripts:
            return all(map(_SILENT_KEY_SCRIPT.fullmatch, scripts))
        return self.key_file not in _NO_KEY_FILE


def why_a_boot_would_wait(as_root: AsRoot, cmdline: str) -> str | None:
    """What would keep a boot at a prompt for a passphrase. None where nothing would."""
    facts = _survey(as_root)
    if "grub" in facts:
        return "GRUB's own folder is encrypted, so GRUB would wait for a passphrase"
    if "zfs" in facts:
        return "ZFS encrypts its root file system, and may wait for a passphrase"
    under_the_root = facts.get("root", [])
    with_a_key = {*facts.get("key", []), *(under_the_root if "rd.luks.key=" in cmdline else [])}
    listed = {volume.name: volume for volume in map(_volume, facts.get("crypttab", []))}
    awaited = [*under_the_root, *(name for name, volume in listed.items() if volume.is_awaited)]
    for name in dict.fromkeys(awaited):
        if name in with_a_key or listed.get(name, Volume(name)).has_its_own_key:
            continue
        if not as_root(_TRY_TOKENS.format(name=shlex.quote(name)), f"Trying the keys of {name}"):
            return f"its encrypted volume {name} does not unlock by itself, so each boot would wait for a passphrase"
        if name in under_the_root and "initramfs" not in facts:
            return (
                f"the key of its encrypted volume {name} may be withheld from a boot with other parameters, and only "
                "an initramfs made by dracut, with systemd, gives up at the prompt that follows"
            )
    return None


def _survey(as_root: AsRoot) -> dict[str, list[str]]:
    facts: dict[str, list[str]] = {}
    for line in as_root(_SURVEY, "Looking for encrypted volumes").splitlines():
        kind, _, fact = line.partition(" ")
        facts.setdefault(kind, []).append(fact)
    return facts


def _volume(line: str) -> Volume:
    fields = dict(zip(("name", "device", "key file", "options"), line.split(), strict=False))
    return Volume(fields["name"], fields.get("key file", "none"), tuple(fields.get("options", "").split(",")))
