"""The labels that spectrebench itself stores. `load` makes each a column."""

#: For each CPU-second of a workload and its service.
ENTRY_RATES = ("system_call_rate", "context_switch_rate", "page_fault_rate")
#: How a server was booted: kexec or grub.
BOOT_METHOD = "boot_method"
#: The commit, version or build of what was measured, from a table's column.
COMMIT = "commit"
#: What a config stands for, in its author's words.
CONFIG_MEANING = "config_meaning"
#: How many CPUs a fio test could use.
CPU_COUNT = "cpu_count"
#: The share of a fio test's time in which its drive had a request.
DRIVE_USE = "drive_use"
#: The firmware's version.
FIRMWARE = "firmware"
#: What kexec carried into a boot that should not have it, or `UNREADABLE`.
KEXEC_LEFTOVER = "kexec_leftover"
UNREADABLE = "unknown"
#: Of a program that `cost` built: whether "each block" had a layout of its own, or there was only "one". Then the
#: share of its CPU time that was in rebuilt code, and where most was if not there.
LAYOUTS, REBUILT_SHARE, OTHER_CODE = "layouts", "rebuilt_share", "most_time_in"
#: The name in the suite, of a test that is stored under another because it measured something else.
PLANNED_AS = "planned_as"
#: The share of its speed that a fio test lost within one repeat, where that fall is clear.
SPEED_FALL = "speed_fall"
#: The release that measured or imported a run.
VERSION = "spectrebench_version"

_OF_FIO = (CPU_COUNT, DRIVE_USE, SPEED_FALL)
_OF_A_BUILD = (LAYOUTS, REBUILT_SHARE, OTHER_CODE)
OWN_LABELS = (*ENTRY_RATES, *_OF_FIO, *_OF_A_BUILD, BOOT_METHOD, COMMIT, FIRMWARE, KEXEC_LEFTOVER, PLANNED_AS, VERSION)
#: Stored in `notes` with all that an emulated guest measures.
EMULATED_NOTE = "Emulated by QEMU: these figures prove the method and say nothing about hardware."
