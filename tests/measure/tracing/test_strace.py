from hypothesis import given
from hypothesis import strategies as st

from spectrebench._measure.tracing.following import Follower
from spectrebench._measure.tracing.strace import read_calls

LOG = r"""
10  5.000000 openat(AT_FDCWD<\x2f>, "\x66", O_WRONLY|O_CREAT|O_TRUNC, 0666) = 3<\x2f\x66> <0.000010>
10  5.000100 write(3<\x2f\x66>, ""..., 7) = 7 <0.000010>
10  5.000200 vfork( <unfinished ...>
11  5.000300 write(3<\x2f\x66>, ""..., 5 <unfinished ...>
11  5.000350 <... write resumed>)  = 5 <0.000050>
10  5.000400 <... vfork resumed>)  = 11 <0.000200>
10  5.000500 write(3<\x2f\x66>, ""..., 9) = -1 ENOSPC (No space left on device) <0.000010>
10  5.000600 write(3<\x2f\x66>, ""..., 9) = ? ERESTARTSYS (To be restarted if SA_RESTART is set) <0.000010>
10  5.000700 write(3<\x2f\x66>, ""..., 9) = 4 <0.000010>
11  5.000800 read(0<\x70\x69\x70\x65>,  <unfinished ...>) = ?
""".splitlines()


def followed(lines):
    follower = Follower()
    for call in read_calls(lines):
        follower.follow(call)
    return [(access.offset, access.length) for access in follower.accesses]


def test_a_child_that_runs_before_its_fork_returns_shares_its_parents_position():
    assert followed(LOG) == [(0, 7), (7, 5), (12, 4)]


@given(st.integers(0, len("\n".join(LOG))))
def test_a_log_that_is_cut_anywhere_gives_the_writes_before_the_cut(cut):
    lengths = [length for _, length in followed("\n".join(LOG)[:cut].splitlines())]
    assert lengths == [7, 5, 4][: len(lengths)]
