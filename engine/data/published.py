"""Public data sets that users fetch themselves, in their official layouts; and a stand-in for one."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints
from ..errors import UserError
from ..seeds import generator
from ..study.data import DataSettings
from .dataset import Source
from .unpacking import read_bytes

CIFAR_FILES = (*(f"data_batch_{batch}.bin" for batch in range(1, 6)), "test_batch.bin")
CIFAR_CLASSES = ("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck")
CIFAR_RECORD = 1 + 3 * 32 * 32
FASHION_CLASSES = (
    *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
    *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
)
DEBIAN_FASHION = Path("/usr/share/datasets/fashion-mnist")
PURCHASE_FILES = ("purchase100.npz", "dataset_purchase", "dataset_purchase.tgz")
SAMPLES, BITS, CLASSES = 197_324, 600, 100
TASTES = 16
CHUNK = 8192
FITTED, ROUNDS = 2 * CHUNK, 8
UNIT = 64
"""Centroids are whole 64ths."""


def data_folder(data: DataSettings) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(data.folder).expanduser() if data.folder else cache / "unlearn-audit"


def purchase_file(data: DataSettings) -> Path:
    folder = data_folder(data)
    for path in (folder / name for name in PURCHASE_FILES):
        if path.is_file():
            return path
    raise UserError(
        "Purchase-100 is not on this machine. Get dataset_purchase.tgz from "
        f"https://github.com/privacytrustlab/datasets and put it in {folder}, or give its path in "
        "data.source. To run without it, on synthetic data of its size: --set "
        "data.source=purchase100-synthetic"
    )


def cifar_layout(folder: Path) -> Path | None:
    """The folder that holds CIFAR-10's binary files, if `folder` is it or its parent."""
    places = (folder, folder / "cifar-10-batches-bin")
    return next((place for place in places if (place / CIFAR_FILES[0]).is_file()), None)


def read_cifar(folder: Path) -> Source:
    """The training images, then the test images, which get ids from 50000."""
    parts = []
    for path in (folder / name for name in CIFAR_FILES):
        records = np.frombuffer(read_bytes(path), np.uint8)
        if not len(records) or len(records) % CIFAR_RECORD or records[::CIFAR_RECORD].max() > 9:
            raise UserError(
                f"{path} is not in CIFAR-10's binary layout. Unpack cifar-10-binary.tar.gz again."
            )
        records = records.reshape(-1, CIFAR_RECORD)
        parts.append((records[:, 1:].reshape(-1, 3, 32, 32), records[:, 0]))
    return _pool("CIFAR-10", parts, CIFAR_CLASSES)


def find_cifar(data: DataSettings) -> Source:
    folder = data_folder(data)
    if binary := cifar_layout(folder):
        return read_cifar(binary)
    if not data.download and not (folder / "cifar-10-batches-py").is_dir():
        raise UserError(
            "CIFAR-10 is not on this machine. Add --set data.download=true to have torchvision fetch it "
            "(163 MB), or get the binary version from https://www.cs.toronto.edu/~kriz/cifar.html and "
            f"unpack it in {folder}. If you have it elsewhere, name that folder in data.folder."
        )
    # torchvision checks each of these pickles against its published checksum before it loads one.
    parts = _torchvision("CIFAR10", folder, data.download, lambda pixels: pixels.transpose(0, 3, 1, 2))
    return _pool("CIFAR-10", parts, CIFAR_CLASSES)


def idx_layout(folder: Path) -> Path | None:
    """The folder that holds MNIST-style files, if `folder` is it or above it as torchvision leaves it."""
    places = (folder, folder / "fashion-mnist", folder / "FashionMNIST" / "raw")
    return next((place for place in places if any(place.glob("train-images-idx3-ubyte*"))), None)


def read_idx(folder: Path, name: str, classes: tuple[str, ...] | None = None) -> Source:
    parts = []
    for part in ("train", "t10k"):
        pixels, labels = (
            _idx(folder / f"{part}-images-idx3-ubyte", 3),
            _idx(folder / f"{part}-labels-idx1-ubyte", 1),
        )
        if len(pixels) != len(labels) or (classes and labels.max() >= len(classes)):
            raise UserError(f"The {part} images and labels in {folder} do not match. Fetch them again.")
        parts.append((pixels[:, None], labels))
    count = max(int(labels.max()) for _, labels in parts) + 1
    return _pool(name, parts, classes or tuple(map(str, range(count))))


def find_fashion(data: DataSettings) -> Source:
    folder = data_folder(data)
    if found := idx_layout(folder) or idx_layout(DEBIAN_FASHION):
        return read_idx(found, "Fashion-MNIST", FASHION_CLASSES)
    if not data.download:
        raise UserError(
            "Fashion-MNIST is not on this machine. Add --set data.download=true to have torchvision fetch "
            "it, install Debian's dataset-fashion-mnist, or put the four files from "
            f"https://github.com/zalandoresearch/fashion-mnist in {folder}."
        )
    parts = _torchvision("FashionMNIST", folder, True, lambda pixels: pixels[:, None])
    return _pool("Fashion-MNIST", parts, FASHION_CLASSES)


def _idx(path: Path, axes: int) -> NDArray[np.uint8]:
    content = read_bytes(path if path.exists() else path.with_name(f"{path.name}.gz"))
    try:
        shape = np.frombuffer(content, ">u4", axes, offset=4)
        return np.frombuffer(content, np.uint8, offset=4 + 4 * axes).reshape(shape)
    except ValueError as error:
        raise UserError(f"{path} is damaged or cut short. Fetch it again.") from error


def _torchvision(
    name: str, folder: Path, download: bool, channels_first: Callable[[NDArray[Any]], NDArray[Any]]
) -> list[tuple[NDArray[Any], NDArray[Any]]]:
    from torchvision.datasets import CIFAR10, FashionMNIST  # Late, as it loads torch.

    fetch = CIFAR10 if name == "CIFAR10" else FashionMNIST
    try:
        parts = [fetch(str(folder), train=train, download=download) for train in (True, False)]
    except (OSError, RuntimeError) as error:
        raise UserError(
            f"torchvision could not get {name} into {folder}: {error} Check the connection and run again "
            "with --set data.download=true, or copy the data set there from another machine."
        ) from error
    return [(channels_first(np.asarray(part.data)), np.asarray(part.targets)) for part in parts]


def _pool(name: str, parts: list[tuple[NDArray[Any], NDArray[Any]]], classes: tuple[str, ...]) -> Source:
    """All parts as one pool; the last is the official test set."""
    pixels, labels = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    note = (
        f"{name}: training and test images form one pool; test images have ids from "
        f"{len(labels) - len(parts[-1][1])}."
    )
    ids = np.arange(len(labels)).astype(str)
    return Source(name, np.ascontiguousarray(pixels), labels.astype(np.int64), classes, ids, notes=(note,))


def synthetic_purchases(samples: int = SAMPLES) -> Source:
    """Correlated bits, labelled by k-means as Purchase-100 is.

    Every product and sum is a small whole number, exact in float32, so all machines get the same labels.
    """
    random = generator(0, "synthetic purchases")
    appeal = random.integers(-3, 4, (TASTES, BITS)).astype(np.float32)
    rarity = random.integers(100, 220, BITS).astype(np.float32)
    kinds = random.integers(-6, 7, (CLASSES, TASTES))
    bits = np.empty((samples, BITS), np.uint8)
    for start in range(0, samples, CHUNK):
        tastes = kinds[random.integers(CLASSES, size=CHUNK)] + random.integers(-5, 6, (CHUNK, TASTES))
        whim = random.integers(0, 200, (CHUNK, BITS), dtype=np.uint8)
        bits[start : start + CHUNK] = (tastes.astype(np.float32) @ appeal + whim > rarity)[: samples - start]
    centroids = _k_means(bits[:FITTED].astype(np.float32))
    chunks = (bits[start : start + CHUNK].astype(np.float32) for start in range(0, samples, CHUNK))
    labels = np.concatenate([_nearest(chunk, centroids) for chunk in chunks])
    note = (
        f"This data is synthetic: {BITS} correlated bits a sample, labelled by k-means. It is not "
        "Purchase-100."
    )
    classes = tuple(f"synthetic {index}" for index in range(CLASSES))
    name = "synthetic stand-in for Purchase-100"
    return Source(name, bits, labels, classes, np.arange(samples).astype(str), 1.0, notes=(note,))


def _k_means(points: Floats) -> Floats:
    """scikit-learn's result depends on the thread count, and a label must not."""
    labels: Ints = _nearest(points, points[:CLASSES] * UNIT)
    for _ in range(ROUNDS):
        members = (labels == np.arange(CLASSES)[:, None]).astype(np.float32)
        centroids = (members @ points) * UNIT // np.maximum(members.sum(1, keepdims=True), 1)
        labels = _nearest(points, centroids)
    return centroids


def _nearest(points: Floats, centroids: Floats) -> Ints:
    return ((centroids**2).sum(1) - 2 * UNIT * (points @ centroids.T)).argmin(1).astype(np.int64)
