"""A PostgreSQL server to test on: a throwaway cluster, or the user's own."""

import math
import re
import secrets
import shlex
from contextlib import ExitStack
from typing import ClassVar
from urllib.parse import parse_qsl, unquote, urlsplit

from spectrebench._errors import InputError
from spectrebench._targets.base import Completed
from spectrebench._workloads.driver import Driver, Spec

_FIND_PROGRAMS = """\
newest=$(ls -d /usr/lib/postgresql/*/bin/{0} /usr/pgsql-*/bin/{0} 2>/dev/null | sort -V | tail -n 1)
found=${{newest:-$(command -v {0})}} && [ -n "$found" ] && dirname "$found"
"""
_KEYWORD = re.compile(r"\s*(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|((?:[^\s\\']|\\.)+))\s*")


def connection_settings(connection: str) -> dict[str, str]:
    """libpq's keywords from a URI or a keyword=value string. No message repeats the string."""
    if re.match(r"postgres(ql)?://", connection):
        try:
            uri = urlsplit(connection)
            host = uri.netloc.rpartition("@")[2].removesuffix(f":{uri.port}").strip("[]")
            parts = {"user": uri.username, "password": uri.password, "host": host, "port": uri.port}
        except ValueError:
            raise InputError("The connection URI is malformed. Percent-encode special characters in it.") from None
        parts["dbname"] = uri.path.lstrip("/")
        settings = {key: unquote(str(value)) for key, value in parts.items() if value} | dict(parse_qsl(uri.query))
    elif _KEYWORD.sub("", connection):
        raise InputError("Write the connection as postgresql://user@host/dbname, or as host=... user=...")
    else:
        settings = {key: re.sub(r"\\(.)", r"\1", quoted or bare) for key, quoted, bare in _KEYWORD.findall(connection)}
    if "service" in settings or any("\n" in value for value in settings.values()):
        raise InputError("The connection cannot name a service or hold a line break. Spell out its settings.")
    return settings


class PostgresDriver(Driver[Spec]):
    """Starts or connects to the server, and lends databases that it drops again."""

    needs: ClassVar = {"psql": "postgresql"}
    accepts = frozenset({"connection"})

    def check(self) -> None:
        connection = self.settings.options.connection
        self._connection = connection_settings(connection.get_secret_value()) if connection else None
        program = "pgbench" if connection else "initdb"
        self._programs = self.target.execute(_FIND_PROGRAMS.format(program)).stdout.strip()
        if not self._programs:
            raise InputError(f"{program} is not installed. Install the package postgresql (apt install postgresql).")
        kibibytes = self.target.output("sed -n 's/^MemTotal: *//p' /proc/meminfo", "Reading meminfo").split()[0]
        # Rounded, because the kernel's own share varies a little with its parameters.
        self.memory = math.ceil(int(kibibytes) / 2**20) * 2**30
        self.shared_buffers = max((self.settings.size or min(self.memory // 2, 2**33)) // 4 // 2**20, 32) * 2**20
        self.server_is_here = True
        if connection:
            self.disk = None  # the server's storage is not ours to see
            with ExitStack() as stack:
                self._connect(stack)
                self._describe_server()

    def _describe_server(self) -> None:
        local = "coalesce(inet_server_addr() <<= '127.0.0.0/8' or inet_server_addr() = '::1', true)"
        answer = self.psql(f"select pg_size_bytes(current_setting('shared_buffers')), {local}")
        if answer.code:
            raise InputError(f"Cannot connect to PostgreSQL: {' '.join(answer.stderr.split())}")
        size, here = answer.stdout.strip().split("|")
        self.shared_buffers, self.server_is_here = int(size), here == "t"
        if not self.server_is_here:
            self.notes.append("The server is on another machine: the recorded mitigation state is only the client's.")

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
        folder, owner = shlex.quote(self.folder), self._owner_prefix()
        data = shlex.quote(f"{self.folder}/cluster")
        control = f"{owner}{shlex.quote(self._programs)}/pg_ctl -D {data}"
        initdb = f"{owner}{shlex.quote(self._programs)}/initdb -D {data} -U spectrebench -A trust -E UTF8 --locale=C -N"
        self.target.output(f"cd / && {initdb}", "initdb")
        settings = (
            f"-c listen_addresses= -c unix_socket_directories={self.private} -c port=5432 -c max_connections=300 "
            f"-c shared_buffers={self.shared_buffers // 2**20}MB -c max_wal_size={self.wal_size // 2**20}MB"
        )
        stack.enter_context(self.target.cleaning_up(f"cd / && {control} -w -m immediate stop"))
        self.target.output(f"cd / && {control} -w -t 600 -l {folder}/log -o {shlex.quote(settings)} start", "pg_ctl")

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
        raise InputError(f"The user {user} cannot reach {self.folder}. Choose a --directory outside /root.")

    def client(self, program: str, *arguments: str, database: str | None = None) -> str:
        """The command line of a client program, connected to `database`."""
        connection = f"service=spectrebench{f' dbname={database}' * bool(database)}"
        words = shlex.join([f"{self._programs}/{program}", *arguments, connection])
        return f"PGSERVICEFILE={self.private}/service {words}"

    def _psql_command(self, statement: str, database: str | None = None) -> str:
        return self.client("psql", "-XwqAt", "-v", "ON_ERROR_STOP=1", "-c", statement, database=database)

    def psql(self, statement: str, database: str | None = None) -> Completed:
        return self.target.execute(self._psql_command(statement, database))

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
