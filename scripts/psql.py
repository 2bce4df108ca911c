"""Run psql, with the arguments given, on a throwaway server that has the extension."""

import signal
import subprocess
import sys

from scripts.install import configured_installation


def main() -> None:
    with configured_installation() as installation, installation.cluster() as server:
        server.psql("CREATE EXTENSION annpg")
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for psql
        sys.exit(subprocess.call([server.bindir / "psql", *sys.argv[1:]], env=server.client_env))


if __name__ == "__main__":
    main()
