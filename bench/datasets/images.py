"""Vectors from pictures: Fashion-MNIST pixels and SIFT descriptors."""

import gzip
import re
from pathlib import Path

import cv2
import numpy as np

from bench.cache import Array, progress, save_array
from bench.datasets import debian

WALLPAPER_PACKAGES = (
    "lomiri-wallpapers-16.04",
    "lomiri-wallpapers-20.04",
    "mate-backgrounds",
    "plasma-workspace-wallpapers",
    "ukui-wallpapers",
)
MAX_IMAGE_SIDE = 2560
MAX_DESCRIPTORS_PER_IMAGE = 50_000


def fashion() -> tuple[Array, Array]:
    """Return the training images, then the test images, and their labels."""
    folder = debian.unpacked("dataset-fashion-mnist") / "datasets" / "fashion-mnist"

    def read(kind: str, header_bytes: int) -> Array:
        files = (folder / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k"))
        content = b"".join(gzip.decompress(file.read_bytes())[header_bytes:] for file in files)
        return np.frombuffer(content, np.uint8)

    return read("images-idx3", 16).reshape(-1, 784), read("labels-idx1", 8)


def _wallpapers() -> list[Path]:
    """List each picture once, although packages ship several sizes of some."""
    largest: dict[str, Path] = {}
    for package in WALLPAPER_PACKAGES:
        files = debian.unpacked(package).rglob("*")
        pictures = [f for f in files if f.suffix in (".jpg", ".png") and not f.is_symlink()]
        for file in sorted(pictures, key=lambda f: (f.stat().st_size, f)):
            largest[re.sub(r"(/contents/.*|(_\d+x\d+)?\.\w+)$", "", str(file))] = file
    return sorted(largest.values())


def _descriptors(picture: Path) -> Array:
    image = cv2.imread(str(picture), cv2.IMREAD_GRAYSCALE)
    if image is None:
        raise SystemExit(f"cannot read {picture}")
    scale = MAX_IMAGE_SIDE / max(image.shape)
    if scale < 1:
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    detector = cv2.SIFT.create(nfeatures=MAX_DESCRIPTORS_PER_IMAGE, contrastThreshold=0.02)
    _, found = detector.detectAndCompute(image, None)
    return np.empty((0, 128), np.uint8) if found is None else found.astype(np.uint8)


def sift(chunks: Path) -> tuple[Array, Array]:
    """Return distinct descriptors and the number of the picture that each is from."""
    pictures = _wallpapers()
    parts = []
    for number, picture in enumerate(pictures):
        chunk = chunks / f"{number}.npy"
        if not chunk.exists():
            progress(f"sift: picture {number + 1} of {len(pictures)}")
            save_array(chunk, _descriptors(picture))
        parts.append(np.load(chunk))
    vectors = np.concatenate(parts)
    categories = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    _, distinct = np.unique(vectors.view("V128"), return_index=True)
    return vectors[distinct], categories[distinct]
