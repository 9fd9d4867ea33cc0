"""System calls for perl, which makes them by number. Its base package has no module for them."""

_GENERIC = {"prctl": 167, "clock_gettime": 113, "wait4": 260}
# By the machine and the word size in an ELF header.
_NUMBERS = {
    "62/64": {"prctl": 157, "clock_gettime": 228, "wait4": 61},  # x86-64
    "3/32": {"prctl": 172, "clock_gettime": 265, "wait4": 114},  # i386
    "40/32": {"prctl": 172, "clock_gettime": 263, "wait4": 114},  # arm
    "21/64": {"prctl": 171, "clock_gettime": 246, "wait4": 114},  # POWER
    "22/64": {"prctl": 172, "clock_gettime": 260, "wait4": 114},  # s390x
    **dict.fromkeys(("183/64", "243/64", "258/64"), _GENERIC),  # arm64, RISC-V and LoongArch
}


def perl_numbers(*calls: str) -> str:
    """Perl that sets a variable for each call, named after it, to its number.

    The numbers follow Perl's own binary, and not the kernel: a 32-bit Perl on a 64-bit kernel has the 32-bit ones.
    """
    table = ", ".join(f'"{machine}" => {[numbers[call] for call in calls]}' for machine, numbers in _NUMBERS.items())
    names = ", ".join(f"${call}" for call in calls)
    return (
        'open my $perl, "<", $^X; read $perl, my $header, 20; close $perl;\n'
        'my ($words, $machine) = unpack "x4 C x13 S", $header; $machine .= "/" . 32 * $words;\n'
        f'my ({names}) = @{{ {{{table}}}->{{$machine}} // die "spectrebench cannot measure on this CPU\\n" }};\n'
    )
