"""Processes that outlive one command, such as a server: starting them, finding them again, and ending them all."""

import re
import secrets
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tenacity import RetryError, Retrying, retry_if_not_result, stop_after_delay, wait_fixed

from spectrebench._model.errors import CommandError, InputError, TargetError
from spectrebench._system.procfs import PROCESS_SWITCHES
from spectrebench._targets.base import Target
from spectrebench._targets.system_calls import perl_numbers

_FREE_PORTS = (
    'my @held = map { IO::Socket::INET->new(Listen => 1, LocalAddr => "127.0.0.1") or die "$!\\n" } 1 .. shift;'
    'print map { $_->sockport . "\\n" } @held'
)
_LOG_LINES = 8
# How long `ready` may take before the start, and how long a server may take to recover from a repeat.
_ANSWER_SECONDS, _RECOVERY_SECONDS = 5, 30
# It runs a command and ends with its status. A child stays behind as a subreaper (prctl 36), and adopts every orphan.
_KEEPER = f"""
use POSIX; {perl_numbers("prctl")}pipe my $in, my $out;
if (fork) {{ close $out; exit(scalar(<$in>) // 1) }}
syscall $prctl, 36, 1, 0, 0, 0;
my $command = fork or exec @ARGV or exit 127;
setsid; $SIG{{$_}} = "IGNORE" for qw(TERM QUIT HUP PIPE);
while ((my $ended = wait) > 0) {{
    syswrite $out, ($? & 127 ? 128 + ($? & 127) : $? >> 8) . "\\n" if $ended == $command;
}}
"""
# The id of a process's CPU clock follows from its own id (clock_getcpuclockid).
_CPU_SECONDS = rf"""{perl_numbers("clock_gettime")}my ($ticks, $sum) = (shift, 0);
for my $id (@ARGV) {{
    my $time = "\0" x 16;
    syscall($clock_gettime, -8 * $id - 6, $time) == 0 && open my $stat, "<", "/proc/$id/stat" or next;
    my ($seconds, $nanoseconds) = unpack "l!l!", $time; my @fields = split " ", <$stat> =~ s/.*\) //r;
    $sum += $seconds + $nanoseconds / 1e9 + ($fields[13] + $fields[14]) / $ticks;
}}
print $sum"""
# From the marked processes, and each one's state and parent: those that are alive, with their descendants.
_DESCENDANTS = """
$4 == "limits" { marked[$3] } $5 == "PPid" { parent[$3] = $6 } $5 == "State" { state[$3] = $6 }
END { for (id in parent) {
    up = id; for (depth = 0; depth < 999 && (up in parent) && !(up in marked); depth++) up = parent[up]
    if ((up in marked) && state[id] != "Z") print id
} }"""


class ProcessFamily:
    """Every process that some scripts start, even one that daemonises.

    A daemon leaves its session, changes its user and overwrites its environment. But it keeps its resource
    limits, and /proc shows them. So the family's mark is a random value of the limit on file locks, which
    Linux has not enforced since 2.4.25. `su` resets the limits too, so descendants count as well, and `kept` sees
    to it that a daemon stays one.
    """

    def __init__(self, target: Target, folder: str) -> None:
        self._target = target
        self._mark = 2**61 + secrets.randbits(60)
        self._ended = shlex.quote(f"{folder}/.ended-{self._mark}")

    def marked(self, script: str) -> str:
        """`script`, with all that it starts in this family."""
        # The second test closes the gap in which we are killed and the clean-up runs before the mark is set.
        return f"prlimit --pid $$ --locks={self._mark}: && [ ! -e {self._ended} ] || exit\n{script}"

    def kept(self, script: str) -> str:
        """`marked`, for a script that may start a daemon. Its output must go to a file, since that stays open."""
        return self.marked(f"exec perl -e {shlex.quote(_KEEPER)} sh -c {shlex.quote(script)}")

    def cpu_seconds(self) -> float:
        """What those that are alive have used, with their threads and the children that they have waited for."""
        script = f"perl -e {shlex.quote(_CPU_SECONDS)} $(getconf CLK_TCK) $({self._living()})"
        return float(self._target.output(script, "Reading a service's CPU time"))

    def process_ids(self) -> list[str]:
        """The marked processes that are still alive."""
        return self._target.execute(self._living()).stdout.split()

    def has_member_here(self, process: int) -> bool:
        """Whether a process of this very machine has the mark. It is quick enough to ask of each one, many times."""
        return f" {self._mark} ".encode() in Path(f"/proc/{process}/limits").read_bytes()

    def _living(self) -> str:
        marked = f"grep -ls '^Max file locks  *{self._mark} ' /proc/[0-9]*/limits"
        relations = "grep -sE '^(State|PPid):' /proc/[0-9]*/status"
        return f"{{ {marked}; {relations}; }} | awk -F '[/:\\t ]+' {shlex.quote(_DESCENDANTS)}"

    def ending(self, signal: str = "TERM") -> str:
        """A script that ends them all: by `signal`, and after five seconds by force."""
        return (
            f'signal={signal}; for attempt in $(seq 70); do ids=$({self._living()}); [ -n "$ids" ] || break; '
            "[ $attempt -le 50 ] || signal=KILL; case $attempt in 1 | 5? | 6?) kill -s $signal $ids; esac; "
            "sleep 0.1; done 2>/dev/null; true"
        )

    @contextmanager
    def ended_afterwards(self, signal: str = "TERM") -> Iterator["ProcessFamily"]:
        """End the family when the block ends, even if this process is killed first."""
        self._target.require({"prlimit": "util-linux"})
        with self._target.cleaning_up(f"touch {self._ended}; {self.ending(signal)}"):
            yield self


class Service:
    """A server that keeps running between commands, with its log."""

    def __init__(self, target: Target, family: ProcessFamily, folder: str, name: str) -> None:
        self._target, self.family, self._name = target, family, name
        self._in_folder = f"cd {shlex.quote(folder)} || exit\n"

    def start(self, script: str, ready: str, timeout: float) -> None:
        """Start it, wait until the script `ready` succeeds, and prove that it has this target's switches."""
        self._ready, self._timeout = ready, timeout
        if self._answers(ready, _ANSWER_SECONDS):
            raise InputError(
                "The check `ready` succeeds before the service is started, so another server may hold its "
                "port and would be measured instead. Stop that server, use $SPECTREBENCH_PORT, or make `ready` ask "
                "the service itself."
            )
        # Without waiting for the file, this command's own end could kill it before it has left our session.
        detached = shlex.quote(self.family.kept(f": > .detached\n{script}"))
        launch = f"setsid sh -c {detached} > service.log 2>&1 &\nuntil [ -e .detached ]; do sleep 0.02; done"
        self._target.output(self._in_folder + self.family.marked(launch), f"Starting {self._name}", timeout + 60)
        try:
            self._await(timeout, f"was not ready within {timeout:g} s")
        except CommandError as error:
            raise CommandError(f"{error} Its log {self.log_ending()}") from None
        self._prove_switches()

    def require_serving(self) -> None:
        """A client can finish in no time against a server that has died."""
        self._await(min(self._timeout, _RECOVERY_SECONDS), "no longer answers")

    def _await(self, timeout: float, failure: str) -> None:
        deadline = time.monotonic() + timeout
        waiting = Retrying(
            retry=retry_if_not_result(bool),
            after=lambda _: self._require_alive(),
            stop=stop_after_delay(timeout),
            wait=wait_fixed(0.1),
        )
        try:
            waiting(lambda: self._answers(self._ready, max(deadline - time.monotonic(), 1)))
        except RetryError:
            raise CommandError(f"{self._name} {failure}.") from None
        self._require_alive()  # or else something that we did not start has answered

    def _answers(self, ready: str, timeout: float) -> bool:
        try:
            return self._target.execute(self._in_folder + ready, timeout).code == 0
        except CommandError:
            return False

    def _require_alive(self) -> None:
        if not self.family.process_ids():
            raise CommandError(f"{self._name} has ended, or left no process of its own running.")

    def _prove_switches(self) -> None:
        expected = self._target.switches
        files = " ".join(f"/proc/{process}/task/*/status" for process in self.family.process_ids() if expected)
        status = self._target.execute(f"grep -hs ^Speculation {files}").stdout if files else ""
        for name, wording in expected.items():
            found = set(re.findall(rf"^{PROCESS_SWITCHES[name]}:\s*(.*)", status, re.MULTILINE))
            if found != {wording}:
                raise TargetError(
                    f"The {name} switch did not reach {self._name}: its threads read {sorted(found)}, not "
                    f"{wording!r}. It may set the switch itself, or use seccomp. Use cmdline configs instead."
                )

    def log(self) -> str:
        return self._target.execute(f"{self._in_folder}tail -c 1000000 service.log").stdout

    def log_ending(self) -> str:
        """The log's last lines, to follow the words "Its log" in a message."""
        lines = [line.strip()[:300] for line in self.log().splitlines() if line.strip()][-_LOG_LINES:]
        return f"ends: {' / '.join(lines)}" if lines else "is empty."


def free_ports(target: Target, count: int) -> list[int]:
    """TCP ports that nothing listens on at the moment."""
    target.require({"perl": "perl-base"})
    script = shlex.join(["perl", "-MIO::Socket::INET", "-e", _FREE_PORTS, str(count)])
    return [int(port) for port in target.output(script, "Finding a free port").split()]
