"""Run `make installcheck` against a throwaway server. Arguments go to make, as in REGRESS=name."""

import subprocess
import sys

from scripts.install import configured_installation


def main() -> None:
    settings = {"autovacuum": "off"}
    with configured_installation() as installation, installation.cluster(settings) as server:
        build = installation.build
        reports = [build.directory / place / "regression.diffs" for place in (".", "output_iso")]
        for report in reports:
            report.unlink(missing_ok=True)
        try:
            build.make("installcheck", *sys.argv[1:], env=server.client_env)
        except subprocess.CalledProcessError:
            for report in reports:
                if report.exists():
                    print(report.read_text(errors="replace"))
            sys.exit(f"The actual output is under {build.directory}.")
        finally:
            server.check_log()


if __name__ == "__main__":
    main()
