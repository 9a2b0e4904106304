"""A real PostgreSQL on a free loopback port, for the benchmarks and tests that need one."""

import os
import secrets
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from tests.processes import wait_for

PASSWORD = "hunter2-secret"


def programs():
    """The folder of PostgreSQL's programs, or None. Debian keeps them off PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=0
    )
    return Path(found).resolve().parent if found else None


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def pgbouncer():
    """The program's path, or None."""
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


class Postgres:
    def __init__(self, folder, durable):
        self._folder, self._durable = folder, durable
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        self.port = _free_port()
        (folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(folder, self._user)
            shutil.chown(folder / "password", self._user)
        self._run("initdb", "-U", "lreap", "--pwfile=password", "-A", "md5", "-E", "UTF8", "-N")

    def _run(self, program, *arguments, check=True):
        command = [programs() / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=check, capture_output=True)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync={self._durable}"
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", options)

    def stop(self):
        """As a crash would: with no checkpoint, and no goodbye to clients."""
        self._run("pg_ctl", "stop", "-w", "-m", "immediate", check=False)

    def processor_seconds(self):
        """Of all its processes, with those that have ended."""
        import psutil

        main = psutil.Process(int((self._folder / "data/postmaster.pid").read_text().split()[0]))
        seconds = sum(main.cpu_times()[:4])
        for child in main.children():
            with suppress(psutil.NoSuchProcess):
                seconds += sum(child.cpu_times()[:2])
        return seconds

    def url(self, database="postgres"):
        return f"postgresql://lreap:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        """The URL of an empty database."""
        import psycopg

        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    @contextmanager
    def pooled(self, url):
        """The same database's URL through a PgBouncer, which lends one connection to everybody."""
        port = _free_port()
        (self._folder / "users").write_text(f'"lreap" "{PASSWORD}"')
        (self._folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = md5\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        command = [pgbouncer(), "pgbouncer.ini"]
        options = {"cwd": self._folder, "user": self._user, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, **options) as process:
            try:
                wait_for(lambda: _is_listening(port), 30)
                yield url.replace(f":{self.port}/", f":{port}/")
            finally:
                process.kill()


def _is_listening(port):
    with socket.socket() as trial:
        return trial.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def connected(database):
    """The driver's own connection to a PostgreSQL URL or a SQLite file, in autocommit mode."""
    if database.startswith("postgresql"):
        import psycopg

        connection = psycopg.connect(database, autocommit=True, prepare_threshold=None)
    else:
        connection = sqlite3.connect(database, isolation_level=None, check_same_thread=False)
    with closing(connection):
        yield connection


def back_up(database, file):
    """With the database's own tools, as is `restore`."""
    if database.startswith("postgresql"):
        subprocess.run([programs() / "pg_dump", "-Fc", "-f", file, database], check=True)
    else:
        with connected(database) as source, connected(str(file)) as target:
            source.backup(target)


def restore(database, file):
    if database.startswith("postgresql"):
        subprocess.run([programs() / "pg_restore", "-c", "-1", "-d", database, file], check=True)
    else:
        back_up(str(file), database)


@contextmanager
def running_postgres(durable=False):
    """Unless it is `durable`, it waits for no disk, and would not outlast a power cut."""
    with tempfile.TemporaryDirectory() as scratch:
        server = Postgres(Path(scratch), durable)
        try:
            server.start()
            yield server
        finally:
            server.stop()
