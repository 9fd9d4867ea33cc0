"""The scripts that add our once-only entry to GRUB, and that remove it."""

import shlex

ENTRY = "spectrebench-once"
_BEGIN, _END = f"### BEGIN {ENTRY}", f"### END {ENTRY}"
#: Red Hat and SUSE call the programs and the folder grub2.
FIND_GRUB = """\
for name in grub grub2; do
    command -v $name-editenv >/dev/null && [ -f /boot/$name/grub.cfg ] && echo $name && break
done"""
# What grub-mkconfig loads ahead of the initramfs, unless its settings name other files.
_MICROCODE = "intel-uc.img intel-ucode.img amd-uc.img amd-ucode.img early_ucode.cpio microcode.cpio"
# grub.cfg reads custom.cfg where that exists. What the user has in it stays, byte for byte.
# An entry that fails to load restarts the machine, which then takes the true default. Where GRUB has not
# cleared its choice, that would never end, so the first entry is the fallback.
_ADD = """\
set -e
cd /boot/{grub}
modules=$(for what in partmap abstraction fs; do
    {grub}-probe -t $what {kernel} | tr ' ' '\\n' | sed "/^$/d; s/^/insmod $([ $what != partmap ] || echo part_)/"
done)
path="{grub}-mkrelpath"
if grep -Eq '^[[:space:]]*set btrfs_relative_path="?y' grub.cfg; then path="$path -r"; fi
early=$(
    set +e
    for file in /etc/default/grub /etc/default/grub.d/*.cfg; do [ ! -f "$file" ] || . "$file" >/dev/null; done
    echo ${{GRUB_EARLY_INITRD_LINUX_STOCK-{microcode}}} $GRUB_EARLY_INITRD_LINUX_CUSTOM
)
initrds=$(for file in $(for name in $early; do echo /boot/$name; done) {initrd}; do
    [ ! -f "$file" ] || printf " '%s'" "$($path "$file")"
done)
uuid=$({grub}-probe -t fs_uuid {kernel})
image=$($path {kernel})
[ -e custom.cfg ] && made=appended || made=created
{{
    [ ! -e custom.cfg ] || cat custom.cfg
    printf '%s\\n' '' "{begin} $made" 'menuentry spectrebench --id {entry} --unrestricted {{' \\
        'set fallback=0' "$modules" "search --no-floppy --fs-uuid --set=root $uuid" \\
        "if linux '$image' "{arguments}"; then" "if initrd$initrds; then boot; fi" fi \\
        'load_env next_entry' 'if [ -z "$next_entry" ]; then reboot; fi' '}}' '{end}'
}} > custom.cfg.spectrebench
[ ! -e custom.cfg ] || chmod --reference=custom.cfg custom.cfg.spectrebench
sync custom.cfg.spectrebench
mv custom.cfg.spectrebench custom.cfg
{grub}-editenv grubenv set next_entry={entry}
sync"""
#: It prints `STILL_CHOSEN` if GRUB would have booted our entry next.
STILL_CHOSEN = "was_armed"
REMOVE_ENTRY = f"""\
grub=$({FIND_GRUB}) || true
if [ -n "$grub" ]; then
    cd /boot/$grub
    if $grub-editenv grubenv list | grep -qx next_entry={ENTRY}; then
        $grub-editenv grubenv unset next_entry
        echo {STILL_CHOSEN}
    fi
    [ ! -e custom.cfg.spectrebench ] || rm custom.cfg.spectrebench
    if grep -qs '^{_BEGIN}' custom.cfg; then
        created=$(grep -c '^{_BEGIN} created' custom.cfg || true)
        sed -zi 's/\\n{_BEGIN}.*{_END}\\n//' custom.cfg
        [ "$created" = 0 ] || [ -s custom.cfg ] || rm custom.cfg
    fi
fi"""


def adding_entry(grub: str, kernel: str, initrd: str, cmdline: str) -> str:
    """The script that adds our entry to GRUB.

    `grub` is what `FIND_GRUB` printed.
    """
    words = [word for word in shlex.split(cmdline.replace("\\", "\\\\")) if not word.startswith("BOOT_IMAGE=")]
    return _ADD.format(
        grub=grub,
        entry=ENTRY,
        begin=_BEGIN,
        end=_END,
        microcode=_MICROCODE,
        kernel=shlex.quote(kernel),
        initrd=shlex.quote(initrd),
        arguments=shlex.quote(shlex.join(words)),  # GRUB quotes as a shell does
    )
