"""Each x86 flaw, the vectors that it crosses, and every mode that the kernel can report for it.

Wordings are those of arch/x86/kernel/cpu/bugs.c in Linux 5.10, 6.1, 6.12 and 7.3, and a few from 2018.
They are in lower case and without punctuation, which lscpu changes.
"""

import re
from dataclasses import dataclass
from enum import Enum, auto

from spectrebench._system.catalogue import Vector

Vectors = frozenset[Vector]

KERNEL = frozenset({Vector.USER_KERNEL})
HOST = frozenset({Vector.GUEST_HOST})
THREADS = frozenset({Vector.CROSS_THREAD})
PEERS = frozenset({Vector.USER_USER, Vector.GUEST_GUEST})
PROGRAMS = frozenset({Vector.USER_KERNEL, Vector.USER_USER})
GUESTS = frozenset({Vector.GUEST_HOST, Vector.GUEST_GUEST})
EVERY_VECTOR = frozenset(Vector)
NO_VECTOR: Vectors = frozenset()


class Remedy(Enum):
    """What would close a gap, or settle a doubt."""

    SETTING = auto()
    MICROCODE = auto()
    KERNEL = auto()
    HOST = auto()
    SMT_OFF = auto()
    STIBP_ON = auto()
    CPU_MODEL = auto()
    EBPF_OFF = auto()
    MODULE = auto()
    WHOLE_STATE = auto()
    #: Only the kernel's documents can say.
    READING = auto()


@dataclass(frozen=True)
class Mode:
    """One thing that the kernel can be doing about a flaw."""

    name: str
    wording: str = "(?!)"
    #: What it leaves open, and what it may leave open. Only the flaw's own vectors count.
    opens: Vectors = NO_VECTOR
    doubts: Vectors = NO_VECTOR
    remedy: Remedy = Remedy.SETTING
    #: Whether something runs that the mitigation's own parameter would stop.
    runs: bool = False
    #: Whether no parameter can change it.
    is_fixed: bool = False
    #: Whether it covers, and costs, only the programs that ask for it.
    is_opt_in: bool = False
    #: Why it leaves something open, where the kernel's line does not make that plain.
    because: str = ""


IMMUNE = Mode("immune", "not affected", is_fixed=True)
OFF = Mode("off", "vulnerable", opens=EVERY_VECTOR)
UNREPORTED = Mode(
    "unreported",
    doubts=EVERY_VECTOR,
    remedy=Remedy.KERNEL,
    is_fixed=True,
    because="the state says nothing of this flaw, and this CPU may have it",
)
NOT_IN_KERNEL = Mode(
    "not in the kernel",
    opens=EVERY_VECTOR,
    remedy=Remedy.KERNEL,
    is_fixed=True,
    because="this CPU has the flaw, and this kernel is too old to know it",
)
HIDDEN = Mode("hidden", doubts=EVERY_VECTOR, remedy=Remedy.READING, because="the spectre_v2 line does not show it")
STRANGE = Mode("strange", doubts=EVERY_VECTOR, remedy=Remedy.READING, because="spectrebench does not know this wording")
STRANGE_AND_OPEN = Mode("strange and open", opens=EVERY_VECTOR, remedy=Remedy.READING)
MASKED = Mode(
    "masked",
    doubts=EVERY_VECTOR,
    remedy=Remedy.CPU_MODEL,
    is_fixed=True,
    because="this guest is shown a generic CPU model, so its kernel speaks of that and not of the host's CPU",
)
_ANY_FLAW = (IMMUNE, OFF, UNREPORTED, NOT_IN_KERNEL, MASKED, HIDDEN, STRANGE, STRANGE_AND_OPEN)

_NO_MICROCODE = Mode("no microcode", "vulnerable no microcode", EVERY_VECTOR, remedy=Remedy.MICROCODE, is_fixed=True)
_UP_TO_THE_HOST = Mode(
    "up to the host", "unknown dependent on hypervisor status", doubts=EVERY_VECTOR, remedy=Remedy.HOST, is_fixed=True
)
_TSX_OFF = Mode("tsx off", "mitigation tsx disabled", is_fixed=True)
_CLEARING = Mode("on", "mitigation clear cpu buffers", runs=True)
_CLEARING_IN_VAIN = Mode(
    "attempted", "vulnerable clear cpu buffers attempted no microcode", EVERY_VECTOR, remedy=Remedy.MICROCODE, runs=True
)


@dataclass(frozen=True)
class Flaw:
    #: Its sysfs file, or a name for its field of the spectre_v2 line.
    name: str
    #: The catalogue's name for what mitigates it.
    mitigation: str | None
    vectors: Vectors
    #: The first mainline series that reports it.
    since: tuple[int, int]
    modes: tuple[Mode, ...]
    #: Its name among the bugs in /proc/cpuinfo, where that differs.
    bug: str | None = None
    is_field: bool = False

    @property
    def file(self) -> str:
        return "spectre_v2" if self.is_field else self.name

    def mode(self, name: str) -> Mode:
        return next(mode for mode in (*self.modes, *_ANY_FLAW) if mode.name == name)

    def read(self, words: str) -> Mode:
        for mode in (*self.modes, IMMUNE, OFF):
            if re.fullmatch(mode.wording, words):
                return mode
        return STRANGE_AND_OPEN if words.startswith("vulnerable") else STRANGE


_EIBRS = "mitigation enhanced (/ automatic )?ibrs"
_SPECTRE_V2_MODES = (
    Mode("retpolines", "mitigation (retpolines|full generic retpoline)", runs=True),
    Mode("ibrs", "mitigation ibrs", runs=True),
    Mode("eibrs", rf"{_EIBRS}( \+ (lfence|retpolines))?", runs=True),
    Mode(
        "lfence",
        "mitigation (full amd retpoline|lfence)|vulnerable lfence",
        opens=EVERY_VECTOR,
        runs=True,
        because="this form of retpoline is an LFENCE, which newer kernels call vulnerable",
    ),
    Mode("minimal", "vulnerable minimal (generic|amd) asm retpoline", EVERY_VECTOR, remedy=Remedy.KERNEL, runs=True),
    Mode(
        "eibrs with ebpf",
        r"vulnerable eibrs(\+lfence)? with unprivileged ebpf( and smt)?",
        opens=KERNEL,
        remedy=Remedy.EBPF_OFF,
        runs=True,
    ),
)
_SRSO_MODES = (
    Mode("safe ret", "mitigation safe ret", runs=True),
    Mode("ibpb", "mitigation ibpb", runs=True),
    Mode("context switch", "mitigation ibpb on context switch", runs=True),
    Mode("no smt", "mitigation smt disabled", is_fixed=True),
    Mode(
        "vmexit",
        "mitigation ibpb on vmexit only",
        opens=KERNEL,
        runs=True,
        because="a barrier at a guest's exit does nothing against programs",
    ),
    Mode(
        "reduced speculation",
        "mitigation reduced speculation",
        opens=KERNEL,
        runs=True,
        because="speculation is reduced only while guests run",
    ),
    Mode(
        "microcode",
        "vulnerable microcode no safe ret|mitigation microcode",
        opens=KERNEL | HOST,
        runs=True,
        because="the microcode alone does not protect the kernel",
    ),
    # srso_select_mitigation calls this a partial mitigation.
    Mode(
        "safe ret without microcode",
        "(vulnerable|mitigation) safe ret no microcode",
        opens=PEERS,
        doubts=KERNEL | HOST | THREADS,
        remedy=Remedy.MICROCODE,
        runs=True,
        because="Safe RET is only a partial mitigation without the microcode",
    ),
    _NO_MICROCODE,
)
_L1TF = "mitigation pte inversion"

_FLAWS = (
    Flaw(
        "meltdown",
        "pti",
        KERNEL,
        (4, 15),
        (
            Mode("on", "mitigation pti", runs=True),
            Mode("forced", runs=True),
            Mode("xen", r"unknown \(xen pv detected .*\)", doubts=KERNEL, remedy=Remedy.HOST, is_fixed=True),
        ),
        bug="cpu_meltdown",
    ),
    Flaw(
        "spectre_v1",
        "spectre_v1",
        KERNEL,
        (4, 15),
        (
            Mode("on", "mitigation (load fences )?usercopy/swapgs barriers and __user pointer sanitization", runs=True),
            Mode("off", "vulnerable( __user pointer sanitization and usercopy barriers only no swapgs .*)?", KERNEL),
            Mode(
                "before swapgs",
                "mitigation (load fences|(load fences )?__user pointer sanitization)",
                doubts=KERNEL,
                remedy=Remedy.KERNEL,
                is_fixed=True,
                because="this kernel is older than the swapgs barriers",
            ),
        ),
    ),
    Flaw("spectre_v2", "spectre_v2", KERNEL | HOST | THREADS, (4, 15), _SPECTRE_V2_MODES),
    Flaw(
        "ibpb",
        "spectre_v2_user",
        PEERS,
        (4, 15),
        (
            Mode("conditional", "ibpb conditional", runs=True, is_opt_in=True),
            Mode("on", "ibpb( always-on)?", runs=True),
            Mode("off", "ibpb disabled", PEERS),
            Mode("absent", opens=PEERS, remedy=Remedy.MICROCODE, is_fixed=True, because="the CPU offers no IBPB"),
        ),
        is_field=True,
    ),
    Flaw(
        "stibp",
        "spectre_v2_user",
        THREADS,
        (4, 15),
        (
            Mode("conditional", "stibp conditional", runs=True, is_opt_in=True),
            Mode("on", "stibp( always-on| forced)?", runs=True),
            Mode("off", "stibp disabled", THREADS),
            # Intel's eIBRS keeps the threads apart by itself.
            Mode("eibrs"),
            Mode("absent", opens=THREADS, remedy=Remedy.SMT_OFF, is_fixed=True, because="the CPU offers no STIBP"),
        ),
        is_field=True,
    ),
    Flaw(
        "pbrsb",
        "spectre_v2",
        HOST,
        (6, 0),
        (
            Mode("on", "pbrsb-eibrs sw sequence"),
            Mode("off", "pbrsb-eibrs vulnerable", HOST),
            Mode("immune", "pbrsb-eibrs not affected", is_fixed=True),
        ),
        bug="eibrs_pbrsb",
        is_field=True,
    ),
    Flaw(
        "bhi",
        "bhi",
        KERNEL | HOST,
        (6, 9),
        (
            Mode("hardware", "bhi bhi_dis_s", runs=True),
            Mode("loop", "bhi sw loop kvm sw loop", runs=True),
            Mode("retpolines", "bhi retpoline"),
            # Later kernels renamed "Syscall hardening" to "Vulnerable", since it is no mitigation.
            Mode("vmexit", "bhi (vulnerable|syscall hardening) kvm sw loop", KERNEL, runs=True),
            Mode("off", r"bhi (vulnerable( \(syscall hardening enabled\))?|syscall hardening)", KERNEL | HOST),
            Mode("immune", "bhi not affected", is_fixed=True),
        ),
        is_field=True,
    ),
    Flaw(
        "spec_store_bypass",
        "store_bypass",
        frozenset({Vector.USER_USER}),
        (4, 17),
        (
            Mode("on", "mitigation speculative store bypass disabled", runs=True),
            Mode("prctl", "mitigation speculative store bypass disabled via prctl", runs=True, is_opt_in=True),
            Mode("seccomp", "mitigation speculative store bypass disabled via prctl and seccomp", runs=True),
        ),
    ),
    # l1tf=off also lifts the limits on memory and swap that protect the kernel from programs.
    Flaw(
        "l1tf",
        "l1tf",
        KERNEL | GUESTS | THREADS,
        (4, 19),
        (
            Mode("flush", f"{_L1TF} vmx (conditional )?cache flushes", runs=True),
            Mode("no flush", f"{_L1TF} vmx vulnerable", GUESTS, because="the L1 cache is not flushed for guests"),
            Mode("no need to flush", f"{_L1TF} vmx (ept disabled|flush not necessary)", is_fixed=True),
            Mode("before kvm loads", _L1TF, runs=True),
            Mode("off", "vulnerable", EVERY_VECTOR, remedy=Remedy.READING, is_fixed=True),
        ),
    ),
    Flaw("mds", "buffer_clearing", EVERY_VECTOR, (5, 2), (_CLEARING, _CLEARING_IN_VAIN)),
    Flaw("tsx_async_abort", "buffer_clearing", EVERY_VECTOR, (5, 4), (_CLEARING, _CLEARING_IN_VAIN, _TSX_OFF), "taa"),
    Flaw(
        "itlb_multihit",
        None,
        HOST,
        (5, 4),
        (
            Mode("on", "kvm mitigation (split huge pages|vmx unsupported)"),
            Mode("before kvm starts", "kvm mitigation vmx disabled"),
            Mode("off", "(kvm|processor) vulnerable", HOST, because="a guest can hang the host"),
        ),
    ),
    Flaw(
        "srbds",
        "srbds",
        EVERY_VECTOR,
        (5, 8),
        (Mode("on", "mitigation microcode", runs=True), _TSX_OFF, _NO_MICROCODE, _UP_TO_THE_HOST),
    ),
    Flaw(
        "mmio_stale_data",
        "buffer_clearing",
        EVERY_VECTOR,
        (5, 19),
        (
            _CLEARING,
            _CLEARING_IN_VAIN,
            Mode("unsupported", "unknown no mitigations", doubts=EVERY_VECTOR, remedy=Remedy.READING, is_fixed=True),
        ),
    ),
    Flaw(
        "retbleed",
        "retbleed",
        KERNEL | HOST | THREADS,
        (5, 19),
        (
            Mode("unret", "mitigation untrained return thunk", runs=True),
            Mode("ibpb", "mitigation ibpb", runs=True),
            Mode("ibrs", "mitigation ibrs", runs=True),
            Mode("eibrs", "mitigation enhanced ibrs"),
            Mode("stuffing", "mitigation stuffing", runs=True),
            Mode("for amd", "vulnerable untrained return thunk.* on non-amd based uarch", EVERY_VECTOR, runs=True),
        ),
    ),
    Flaw(
        "gather_data_sampling",
        "gds",
        EVERY_VECTOR,
        (6, 5),
        (
            Mode("on", "mitigation microcode", runs=True),
            Mode("no avx", "mitigation avx disabled no microcode", runs=True),
            Mode("locked", r"mitigation microcode \(locked\)", is_fixed=True),
            _NO_MICROCODE,
            _UP_TO_THE_HOST,
        ),
        bug="gds",
    ),
    Flaw("spec_rstack_overflow", "srso", EVERY_VECTOR, (6, 5), _SRSO_MODES, bug="srso"),
    Flaw(
        "reg_file_data_sampling",
        "buffer_clearing",
        PROGRAMS | GUESTS,
        (6, 9),
        (Mode("on", "mitigation clear register file", runs=True), _NO_MICROCODE),
        bug="rfds",
    ),
    Flaw(
        "indirect_target_selection",
        "its",
        KERNEL | HOST,
        (6, 15),
        (
            Mode("thunks", "mitigation aligned branch/return thunks", runs=True),
            Mode("stuffing", "mitigation retpolines stuffing rsb", runs=True),
            Mode("vmexit", "mitigation vulnerable kvm not affected", KERNEL),
        ),
        bug="its",
    ),
    Flaw(
        "tsa",
        "tsa",
        EVERY_VECTOR,
        (6, 16),
        (
            _CLEARING,
            _CLEARING_IN_VAIN,
            Mode("user", "mitigation clear cpu buffers user/kernel boundary", GUESTS, runs=True),
            Mode("vm", "mitigation clear cpu buffers vm", PROGRAMS, runs=True),
            _NO_MICROCODE,
        ),
    ),
    Flaw(
        "old_microcode",
        None,
        EVERY_VECTOR,
        (6, 16),
        (
            Mode(
                "old",
                "vulnerable",
                doubts=EVERY_VECTOR,
                remedy=Remedy.MICROCODE,
                is_fixed=True,
                because="newer microcode exists, which may hold security fixes",
            ),
            Mode("guest", "unknown running under hypervisor", doubts=EVERY_VECTOR, remedy=Remedy.HOST, is_fixed=True),
        ),
    ),
    Flaw(
        "vmscape",
        "vmscape",
        HOST,
        (6, 17),
        (
            Mode("on", "mitigation ibpb before exit to userspace", runs=True),
            Mode("vmexit", "mitigation ibpb on vmexit", runs=True),
        ),
    ),
)
FLAWS = {flaw.name: flaw for flaw in _FLAWS}


def flaws_of(mitigation: str) -> list[Flaw]:
    return [flaw for flaw in _FLAWS if flaw.mitigation == mitigation]
