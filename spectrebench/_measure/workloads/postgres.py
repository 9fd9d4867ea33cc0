"""A PostgreSQL server to test on: a throwaway cluster, or the user's own."""

import hashlib
import math
import secrets
import shlex
from contextlib import ExitStack
from typing import ClassVar

from pydantic import SecretStr

from spectrebench._measure.workloads.driver import Assignment, Driver, PlanNeeds, Spec
from spectrebench._measure.workloads.options import Options
from spectrebench._model.errors import InputError, Option
from spectrebench._targets.base import Completed, Target
from spectrebench._targets.processes import ProcessFamily, Service

_FIND_PROGRAMS = """\
newest=$(ls -d /usr/lib/postgresql/*/bin/{0} /usr/pgsql-*/bin/{0} 2>/dev/null | sort -V | tail -n 1)
found=${{newest:-$(command -v {0})}} && [ -n "$found" ] && dirname "$found"
"""
_PSQL_FLAGS = ("-XwqAt", "-v", "ON_ERROR_STOP=1")
# A loopback address may be a tunnel's or a pooler's. So the server is here if it answers on a socket of this
# machine, or if the process that serves us is among this machine's, in any container.
_DESCRIBE = r"""
select pg_size_bytes(current_setting('shared_buffers'));
select inet_server_addr() is null and :'HOST' like '/%';
select pg_backend_pid() as backend \gset
\setenv BACKEND :backend
\! grep -lsE "^NSpid:.*\s$BACKEND$" /proc/[0-9]*/status | xargs grep -qsE '^Name:.post(gres|master)' && echo t
"""


class PostgresOptions(Options):
    #: Your PostgreSQL server, in place of a throwaway one.
    connection: SecretStr | None = None


def connection_settings(connection: SecretStr) -> dict[str, str]:
    """libpq's keywords from a URI or a keyword=value string. No message repeats the string."""
    import psycopg

    try:
        parsed = psycopg.conninfo.conninfo_to_dict(connection.get_secret_value())
    except psycopg.Error:
        raise InputError(
            "Write the connection as postgresql://user@host/dbname, with special characters percent-encoded, "
            "or as host=... user=..."
        ) from None
    settings = {key: str(value) for key, value in parsed.items()}
    if "service" in settings or any("\n" in value for value in settings.values()):
        raise InputError("The connection cannot name a service or hold a line break. Spell out its settings.")
    return settings


class PostgresDriver(Driver[Spec]):
    """Starts or connects to the server, and lends databases that it drops again."""

    needs: ClassVar = {"psql": "postgresql"}
    option_keys: ClassVar[type[Options]] = PostgresOptions

    def __init__(self, assignment: Assignment[Spec], target: Target) -> None:
        super().__init__(assignment, target)
        connection = assignment.options.connection
        self._connection = connection_settings(connection) if connection else None
        self.is_on_a_server = bool(connection)

    @classmethod
    def input_digests(cls, assignment: Assignment[Spec]) -> list[str]:
        if not assignment.options.connection:
            return []
        settings = connection_settings(assignment.options.connection)
        server = sorted((key, value) for key, value in settings.items() if "password" not in key)
        return [hashlib.sha256(repr(server).encode()).hexdigest()]

    @classmethod
    def check_plan(cls, assignment: Assignment[Spec], needs: PlanNeeds) -> None:
        super().check_plan(assignment, needs)
        if assignment.options.connection and not needs.has_network:
            raise InputError("connection: a guest has no network, and starts its own PostgreSQL")
        if assignment.options.connection and needs.uses_switches:
            raise InputError(
                "connection: prctl sets a switch in processes that spectrebench starts, so it would never reach your "
                "own server. Leave out connection, or use cmdline configs"
            )

    def can_run_beside(self, copies: int) -> bool:
        """Clusters that share the page cache would push each other out of it."""
        return not self.is_on_a_server and super().can_run_beside(copies) and copies * self.footprint() < self.memory

    def check(self) -> None:
        program = "pgbench" if self.is_on_a_server else "initdb"
        self._programs = self.target.execute(_FIND_PROGRAMS.format(program)).stdout.strip()
        if not self._programs:
            raise InputError(f"{program} is not installed. Install the package postgresql (apt install postgresql).")
        kibibytes = self.target.output("sed -n 's/^MemTotal: *//p' /proc/meminfo", "Reading meminfo").split()[0]
        # Rounded, because the kernel's own share varies a little with its parameters.
        self.memory = math.ceil(int(kibibytes) / 2**20) * 2**30
        self.shared_buffers = max((self.settings.size or min(self.memory // 2, 2**33)) // 4 // 2**20, 32) * 2**20
        if not self.is_on_a_server:  # whose storage is not ours to see
            self.disk = self.find_folder()
            return
        with ExitStack() as stack:
            self._connect(stack)
            self._describe_server()

    def _describe_server(self) -> None:
        answer = self.target.execute(f"printf %s {shlex.quote(_DESCRIBE)} | {self.client('psql', *_PSQL_FLAGS)}")
        if answer.code:
            raise InputError(f"Cannot connect to PostgreSQL: {' '.join(answer.stderr.split())}")
        size, *signs = answer.stdout.split()
        self.shared_buffers, self.measures_the_target = int(size), "t" in signs
        if not self.measures_the_target:
            self.notes.append(
                "The server is on another machine, so its mitigation state and its boot are unknown. Give its name "
                "as the host. For a firm verdict, run spectrebench against that machine."
            )

    def _connect(self, stack: ExitStack) -> None:
        # A short path of its own, since a socket's name has at most 107 bytes.
        self.private = stack.enter_context(self.target.scratch("/tmp"))
        settings = self._connection or {"host": self.private, "port": "5432", "user": "spectrebench"}
        # In a private file, the password appears in no command line or log.
        lines = [f"{key}={value}" for key, value in ({"dbname": "postgres"} | settings).items()]
        self.target.write(f"{self.private}/service", "\n".join(["[spectrebench]", *lines, ""]).encode())

    def prepare(self, stack: ExitStack) -> None:
        super().prepare(stack)
        self._stack = stack
        self._connect(stack)
        if self._connection is None:
            self._start_cluster(stack)
        self.version = self.sql("show server_version").split()[0]

    def _start_cluster(self, stack: ExitStack) -> None:
        owner, programs = self._owner_prefix(), shlex.quote(self._programs)
        # As for pg_ctl's immediate mode: the data is thrown away, so nothing needs to be written out.
        family = stack.enter_context(ProcessFamily(self.target, self.folder).ended_afterwards("QUIT"))
        initdb = f"{owner}{programs}/initdb -D cluster -U spectrebench -A trust -E UTF8 --locale=C -N"
        self.in_folder(family.marked(initdb)).check("initdb")
        settings = (
            f"-c listen_addresses= -c unix_socket_directories={self.private} -c port=5432 -c max_connections=300 "
            f"-c shared_buffers={self.shared_buffers // 2**20}MB -c max_wal_size={self.wal_size // 2**20}MB"
        )
        # Not through pg_ctl, which hands the folder's name to a shell.
        start = f"exec {owner}{programs}/postgres -D cluster {settings}"
        self.service = Service(self.target, family, self.folder, "PostgreSQL")
        self.service.start(start, ready=self._psql_command("select"), timeout=600)

    @property
    def wal_size(self) -> int:
        return max(self.shared_buffers, 64 * 2**20)

    def _owner_prefix(self) -> str:
        """PostgreSQL refuses to run as root, so root lends the cluster to an ordinary user."""
        if self.target.output("id -u", "id").strip() != "0":
            return ""
        user = "postgres" if self.target.succeeds("id postgres") else "nobody"
        self.target.output(f"chown {user} {shlex.quote(self.folder)} {self.private}", "chown")
        plain = f"setpriv --reuid={user} --regid=$(id -g {user}) --clear-groups "
        # The second form can pass through a closed parent folder, such as /root.
        for prefix in (plain, f"{plain}--inh-caps=+dac_read_search --ambient-caps=+dac_read_search "):
            if self.target.succeeds(f"{prefix}touch {shlex.quote(self.folder)}/log"):
                return prefix
        raise InputError(
            f"The user {user} cannot reach {self.folder}. Choose a ", Option("directory"), " outside /root."
        )

    def client(self, program: str, *arguments: str, database: str | None = None) -> str:
        """The command line of a client program, connected to `database`."""
        connection = f"service=spectrebench dbname={database}" if database else "service=spectrebench"
        words = shlex.join([f"{self._programs}/{program}", *arguments, connection])
        return f"PGSERVICEFILE={self.private}/service {words}"

    def _psql_command(self, statement: str, database: str | None = None) -> str:
        return self.client("psql", *_PSQL_FLAGS, "-c", statement, database=database)

    def psql(self, statement: str, database: str | None = None) -> Completed:
        return self.target.execute(self._psql_command(statement, database))

    def run_sql_file(self, file: str, database: str) -> Completed:
        return self.target.execute(self.client("psql", *_PSQL_FLAGS, "-o", "/dev/null", "-f", file, database=database))

    def sql(self, statement: str, database: str | None = None) -> str:
        return self.psql(statement, database).check("PostgreSQL").stdout

    def new_database_name(self) -> str:
        """A name that nobody else uses. Whatever has it is dropped at the end."""
        name = f"spectrebench_{secrets.token_hex(6)}"
        if self._connection is not None:
            drop = self._psql_command(f"drop database if exists {name} with (force)")
            self._stack.enter_context(self.target.cleaning_up(drop))
        return name

    def settle(self) -> None:
        """Write out what preparation left dirty. A user's server keeps to its own schedule."""
        if self._connection is None:
            self.sql("checkpoint")

    def server_parameters(self) -> dict[str, object]:
        return {
            "shared_buffers": self.shared_buffers,
            "server": "own" if self._connection is None else "user's",
        }
