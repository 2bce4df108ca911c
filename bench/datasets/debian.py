"""Raw data from Debian packages, unpacked into the cache rather than installed."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from bench.cache import CACHE, progress


def unpacked(package: str) -> Path:
    """Return the package's usr/share directory, downloading it if need be."""
    target = CACHE / "packages" / package
    if not target.exists():
        if not shutil.which("apt-get"):
            raise SystemExit(f"no apt-get here: unpack Debian's {package} into {target}")
        progress(f"downloading {package}")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as work:
            subprocess.run(["apt-get", "-qq", "download", package], cwd=work, check=True)
            (archive,) = Path(work).glob("*.deb")
            subprocess.run(["dpkg-deb", "-x", archive, "root"], cwd=work, check=True)
            Path(work, "root").rename(target)
    return target / "usr" / "share"
