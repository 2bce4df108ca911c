"""Throwaway PostgreSQL servers, reachable only through a private socket directory.

with Cluster(bindir, {"shared_buffers": "1GB"}) as server:
    server.psql("SELECT 1")
"""

from __future__ import annotations

import os
import pwd
import re
import select
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Settings = Mapping[str, object]

SUPERUSER = "postgres"
PORT = 5432  # only names the socket file
TIMEOUT_SECONDS = 300

# Signs of a dead backend, a failed assertion or a leak, which a client may never notice.
TROUBLE = re.compile(
    r"PANIC:|TRAP:|terminated by signal|Sanitizer|runtime error:|inconsistent page"
    r"|WARNING: .*(leak|resource was not closed|problem in alloc set|past chunk end)"
)


def wait_until(condition: Callable[[], object], what: str) -> None:
    """Poll until the condition holds. The timeout only turns a hang into an error."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.02)


def _server_account() -> dict[str, Any]:
    """Popen arguments that drop root's privileges, since PostgreSQL refuses to have them."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


class Cluster:
    """One server. Entering the context creates and starts it; leaving stops and removes it.

    A `directory` that the caller names is kept instead, and its data is used again next time.
    `server_env` is added to the postmaster's environment. `primary` makes a streaming standby.
    Under root the server runs as "nobody", who must be able to reach `bindir` and `directory`.
    """

    def __init__(
        self,
        bindir: Path,
        settings: Settings | None = None,
        *,
        directory: Path | None = None,
        server_env: Mapping[str, str] | None = None,
        primary: Cluster | None = None,
    ) -> None:
        self.bindir = bindir
        self.settings = dict(settings or {})
        self.server_env = dict(server_env or {})
        self.directory = (directory or Path(tempfile.mkdtemp(prefix="annpg-"))).absolute()
        self.datadir = self.directory / "data"
        self.logfile = self.directory / "server.log"
        self._temporary = directory is None
        self._primary = primary
        self._postmaster: subprocess.Popen[Any] | None = None

    def __enter__(self) -> Cluster:
        try:
            if not self.datadir.exists():
                self._create()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop("immediate" if self._temporary else "fast")
        if self._temporary:
            shutil.rmtree(self.directory)

    def dsn(self, dbname: str = "postgres") -> str:
        """A libpq connection string."""
        return f"host='{self.directory}' port={PORT} user={SUPERUSER} dbname={dbname}"

    @property
    def client_env(self) -> dict[str, str]:
        """An environment in which libpq programs reach this server and no other."""
        env = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        return env | {"PGHOST": str(self.directory), "PGPORT": str(PORT), "PGUSER": SUPERUSER}

    @property
    def is_standby(self) -> bool:
        return (self.datadir / "standby.signal").exists()

    def psql(self, sql: str, dbname: str = "postgres") -> str:
        """Run statements and return their unaligned output. An error raises."""
        command = [str(self.bindir / "psql"), "-XAtq", "-v", "ON_ERROR_STOP=1", "-d", dbname]
        output = subprocess.check_output(command, input=sql, env=self.client_env, text=True)
        return output.rstrip("\n")

    def log(self) -> str:
        return self.logfile.read_text(errors="replace")

    def check_log(self, start: int = 0) -> None:
        """Raise if the log, from that character on, shows that something broke."""
        log = self.log()[start:]
        if trouble := TROUBLE.search(log):
            excerpt = log[max(0, trouble.start() - 1000) : trouble.end() + 6000]
            raise RuntimeError(f"trouble in the server log:\n{excerpt}")

    def start(self) -> None:
        """Start with the current `settings` and wait until connections are accepted."""
        settings = {
            "listen_addresses": "",
            "unix_socket_directories": self.directory,
            "port": PORT,
            "fsync": "off",  # a killed server loses nothing that it has handed to the kernel
            **self.settings,
        }
        # setpriv ends the server with this process, however that ends.
        command = ["setpriv", "--pdeathsig=QUIT", f"{self.bindir}/postgres", f"-D{self.datadir}"]
        command += [f"--{name}={value}" for name, value in settings.items()]
        with self.logfile.open("ab") as log:
            postmaster = self._postmaster = subprocess.Popen(
                command,
                cwd=self.directory,
                env=self.client_env | self.server_env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C in a client must not stop the server
                **_server_account(),
            )
        wait_until(lambda: self._is_ready(postmaster), "the server to start")

    def wait_for_connections(self) -> None:
        """Wait out the recovery that follows the death of a backend."""
        probe = [str(self.bindir / "pg_isready"), "--quiet"]
        wait_until(lambda: subprocess.call(probe, env=self.client_env) == 0, "recovery")

    def stop(self, mode: str = "fast") -> None:
        """Shut down in pg_ctl's "fast" or "immediate" mode, if running."""
        if self._postmaster:
            self._postmaster.send_signal({"fast": signal.SIGINT, "immediate": signal.SIGQUIT}[mode])
            self._postmaster.wait(TIMEOUT_SECONDS)
            self._postmaster = None

    def restart(self, settings: Settings | None = None) -> None:
        self.stop()
        self.settings.update(settings or {})
        self.start()

    @contextmanager
    def restarted(self, settings: Settings) -> Iterator[None]:
        """Run with these settings for a while."""
        usual = dict(self.settings)
        self.restart(settings)
        try:
            yield
        finally:
            self.settings = usual
            self.restart()

    def crash(self) -> None:
        """Kill every process of the server with SIGKILL. The next start() recovers."""
        assert self._postmaster
        # A stopped postmaster neither forks nor reaps, so its list of children holds still.
        self._postmaster.send_signal(signal.SIGSTOP)
        os.waitpid(self._postmaster.pid, os.WUNTRACED)
        children = subprocess.check_output(["pgrep", "-P", str(self._postmaster.pid)]).split()
        pidfds = [os.pidfd_open(int(pid)) for pid in children]
        for pidfd in pidfds:
            signal.pidfd_send_signal(pidfd, signal.SIGKILL)
        # A new postmaster refuses to start while any of them still maps the shared memory.
        for pidfd in pidfds:
            select.select([pidfd], [], [])
            os.close(pidfd)
        self._postmaster.kill()
        self._postmaster.wait()
        self._postmaster = None

    def standby(self, settings: Settings | None = None) -> Cluster:
        """A streaming standby of this server, to be entered with `with`."""
        settings = {**self.settings, **(settings or {})}
        return Cluster(self.bindir, settings, server_env=self.server_env, primary=self)

    def catch_up(self) -> None:
        """Wait until this standby has replayed all that its primary has done so far."""
        assert self._primary
        # Committing the message also flushes WAL that no commit has yet, such as VACUUM's.
        lsn = self._primary.psql("SELECT pg_logical_emit_message(true, 'catch_up', '')")
        replayed = f"SELECT pg_last_wal_replay_lsn() >= '{lsn}'"
        wait_until(lambda: self.psql(replayed) == "t", "the standby to catch up")

    def promote(self) -> None:
        self._run("pg_ctl", "promote", "--timeout", str(TIMEOUT_SECONDS))

    def _create(self) -> None:
        self.directory.mkdir(parents=True, exist_ok=True)
        self.directory.chmod(0o700)  # the only protection that trust authentication has
        if account := _server_account():
            os.chown(self.directory, account["user"], account["group"])
        if self._primary:
            source = self._primary.dsn()
            self._run("pg_basebackup", "-d", source, "-R", "--checkpoint=fast", "--no-sync")
        else:
            self._run("initdb", "-U", SUPERUSER, "-Atrust", "-EUTF8", "--no-locale", "--no-sync")

    def _run(self, program: str, *args: str) -> None:
        subprocess.run(
            [self.bindir / program, "-D", self.datadir, *args],
            cwd=self.directory,
            env=self.client_env | {"HOME": str(self.directory)},
            stdout=subprocess.DEVNULL,
            check=True,
            **_server_account(),
        )

    def _is_ready(self, postmaster: subprocess.Popen[Any]) -> bool:
        if postmaster.poll() is not None:
            raise RuntimeError(f"the server did not start:\n{self.log()}")
        try:
            lock = (self.datadir / "postmaster.pid").read_text().split()
        except FileNotFoundError:
            return False
        return lock[:1] == [str(postmaster.pid)] and lock[-1] == "ready"
