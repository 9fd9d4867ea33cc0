"""The mitigations that a compiler builds in, and the machine code by which each shows in a binary."""

from collections.abc import Mapping
from dataclasses import dataclass

#: A config that differs from another in these alone must build other bytes.
BUILD_VARIABLES = frozenset({"CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "GOFLAGS", "RUSTFLAGS"})
COMPILERS = ("gcc", "clang", "go")

# The speculation trap of a thunk on x86: pause, then lfence.
_TRAP = r"\xf3\x90\x0f\xae\xe8"
_FENCES = "-Wa,-mlfence-after-load=yes,-mlfence-before-ret=shl"


@dataclass(frozen=True)
class Preset:
    name: str
    guards_against: str
    #: For each compiler, its spellings on the several architectures. One that the compiler accepts is used.
    flags: Mapping[str, tuple[str, ...]]
    #: A pattern for bytes that a binary has more of with it than without.
    trace: str
    #: Where it is partial, a sentence that says how.
    leaves_open: str = ""

    def is_asked_for_by(self, environment: Mapping[str, object]) -> bool:
        asked = " ".join(f" {value} " for name, value in environment.items() if name in BUILD_VARIABLES)
        last_words = (flags.split()[-1] for spellings in self.flags.values() for flags in spellings)
        return any(f" {word} " in asked for word in last_words)


def _both(*spellings: str) -> dict[str, tuple[str, ...]]:
    return {"gcc": spellings, "clang": spellings}


PRESETS = (
    Preset(
        "retpolines",
        "an attacker who steers an indirect call or jump (Spectre v2)",
        {"gcc": ("-mindirect-branch=thunk",), "clang": ("-mretpoline",)},
        rf"{_TRAP}.{{2,16}}\x89.\x24\xc3",  # the trap, then mov REGISTER, (%rsp) or (%esp), and ret
        "Returns stay open",
    ),
    Preset(
        "return-thunks",
        "an attacker who has filled the stack of predicted returns",
        {"gcc": ("-mfunction-return=thunk",)},
        rf"{_TRAP}.{{2,16}}\x8d\x64\x24[\x04\x08]\xc3",  # the trap, then lea 8(%rsp), %rsp or its like, and ret
        "It is gcc's own thunk and not the kernel's, and its own return stays open to Retbleed",
    ),
    Preset(
        "straight-line",
        "speculation that runs on past a return or a jump",
        _both("-mharden-sls=all"),
        r"\xc3\xcc|\x9f\x3f\x03\xd5\xdf\x3f\x03\xd5|\xff\x30\x03\xd5",  # ret and int3; on arm64, dsb and isb, or sb
    ),
    Preset(
        "branch-protection",
        "a jump or a return to code that was never its target, where the CPU and the system enforce it",
        # Without -z, one unmarked object, such as Debian 12's start-up code, leaves the whole binary unmarked.
        _both("-fcf-protection=full -Wl,-z,ibt,-z,shstk", "-fcf-protection=full", "-mbranch-protection=standard"),
        r"\xf3\x0f\x1e\xfa|[\x3f\x5f][\x23\x24]\x03\xd5",  # endbr64; on arm64, paciasp or bti
        "On x86 Linux enforces none of it for programs by default, so this is the cost of its no-ops alone",
    ),
    Preset(
        "load-hardening",
        "a load that runs past its bounds check (Spectre v1)",
        {"clang": ("-mspeculative-load-hardening",)},
        r"[\x48\x49]\xc1[\xe0-\xe7]\x2f|\x9f\x22\x03\xd5",  # shl $47, which hands on the mask; on arm64, csdb
        "On x86 it includes retpolines",
    ),
    Preset(
        "lvi-fences",
        "values that an attacker injects into a load (LVI), which matters in SGX enclaves",
        # The assembler cannot fence a call through memory, so gcc must load its target first.
        {"gcc": (f"-mindirect-branch-register {_FENCES}",), "clang": ("-mlvi-hardening",)},
        r"\x0f\xae\xe8",  # lfence
    ),
    Preset(
        "spectre-all",
        "a load past its bounds check, and a steered indirect call (Spectre v1 and v2)",
        # The runtime of Go 1.26 has assembly that cannot take retpolines.
        {"go": ("-gcflags=all=-spectre=all -asmflags=all=-spectre=all", "-gcflags=all=-spectre=all")},
        r"runtime\.retpoline",
        "Assembly gets no check of its bounds, and from Go 1.26 no retpolines",
    ),
)
#: Some distributions turn branch protection on by default. It must be off in the baseline, and rules out thunks.
#: The linker's stubs for calls into a library get no mitigation, so the compiler makes those calls itself.
PLAIN_FLAGS = ("-fcf-protection=none -fno-plt", "-mbranch-protection=none -fno-plt", "-fno-plt")
