"""Where the benchmarks keep what is slow to make, and how they report progress."""

import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Figures = dict[str, Any]  # anything measured, in a form that JSON can hold

CACHE = Path(os.environ.get("ANNPG_CACHE") or Path.home() / ".cache" / "annpg")
OUTPUT = Path(__file__).resolve().parent.parent / "build" / "bench"


def progress(message: str) -> None:
    print(time.strftime("%H:%M:%S"), message, file=sys.stderr, flush=True)


def save_array(path: Path, array: Array) -> None:
    """Write a .npy file that is either whole or absent, even if interrupted."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}.partial")
    with partial.open("wb") as file:
        np.save(file, array)
    partial.replace(path)
