import gzip
import io
import sys
import tarfile
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from sklearn.neighbors import NearestCentroid

from engine.data import limits, published
from engine.data.preparation import prepare
from engine.data.previews import previews
from engine.data.published import synthetic_purchases
from engine.data.sources import read_source
from engine.errors import UserError
from engine.study.data import DataSettings, ForgetSettings, SecretsSettings

BITS = np.random.default_rng(0).integers(0, 2, (30, 12))
CLASSES = np.arange(30) % 3
PIXELS = np.random.default_rng(1).integers(0, 256, (30, 3, 32, 32), dtype=np.uint8)


def read(source, **settings):
    return read_source(DataSettings(source=str(source), **settings))


def test_adult_has_its_published_counts():
    adult = read("adult")
    assert adult.classes == ("<=50K", ">50K")
    assert np.bincount(adult.labels).tolist() == [37_155, 11_687]
    assert [column.kind for column in adult.inputs].count("number") == 6


@pytest.mark.parametrize("name", published.PURCHASE_FILES)
def test_purchase_reads_the_same_in_every_form(tmp_path, name):
    text = "".join(
        f'"{label + 1}",{",".join(map(str, row))}\r\n' for label, row in zip(CLASSES, BITS, strict=True)
    )
    if name.endswith(".npz"):
        np.savez(tmp_path / name, features=BITS.astype(float), labels=np.eye(3)[CLASSES])
    elif name.endswith(".tgz"):
        with tarfile.open(tmp_path / name, "w:gz") as archive:
            for inner, content in (("._junk", b"x"), ("dataset_purchase", text.encode())):
                member = tarfile.TarInfo(inner)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    else:
        (tmp_path / name).write_bytes(text.encode())
    for source in (read(tmp_path / name), read("purchase100", folder=str(tmp_path))):
        assert source.inputs.dtype == np.uint8
        np.testing.assert_array_equal(source.inputs, BITS)
        np.testing.assert_array_equal(source.labels, CLASSES)


@pytest.mark.parametrize(
    "labels", [CLASSES + 1, CLASSES[:, None], np.array(list("abc"))[CLASSES], CLASSES * 1.0]
)
def test_labels_of_any_form_become_indices_and_channels_come_first(tmp_path, labels):
    np.savez(tmp_path / "a.npz", X=PIXELS.transpose(0, 2, 3, 1), y=labels)
    source = read(tmp_path / "a.npz")
    np.testing.assert_array_equal(source.labels, CLASSES)
    np.testing.assert_array_equal(source.inputs, PIXELS)


@pytest.mark.parametrize(
    ("arrays", "said"),
    [
        ({"features": BITS}, "no array 'labels'"),
        ({"features": BITS, "labels": CLASSES[1:]}, r"should have shape \(30,\)"),
        ({"features": BITS, "labels": BITS}, "not one-hot"),
        ({"features": BITS, "labels": CLASSES * 0}, "only the class 0"),
        ({"features": np.where(BITS, np.nan, 2), "labels": CLASSES}, "NaN or infinite in row"),
        ({"features": BITS, "labels": CLASSES.astype(object)}, "never loaded"),
        ({"features": BITS, "labels": CLASSES, "ids": CLASSES}, "30 different values"),
    ],
)
def test_faulty_arrays_are_refused(tmp_path, arrays, said):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(UserError, match=said):
        read(tmp_path / "a.npz")


def test_an_array_is_refused_before_its_memory_is_taken(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("features.npy", "w") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
        )
    with pytest.raises(UserError, match=r"'features' .* is not a readable array"):
        read(tmp_path / "a.npz")
    np.savez_compressed(tmp_path / "b.npz", features=np.zeros((1000, 100)))
    monkeypatch.setattr(limits, "BYTES", 100_000)
    with pytest.raises(UserError, match="limit"):
        read(tmp_path / "b.npz")


def test_cifar_pools_the_test_images_last_and_previews_are_the_images(tmp_path):
    folder = tmp_path / "cifar-10-batches-bin"
    folder.mkdir()
    records = np.column_stack([CLASSES, PIXELS.reshape(30, -1)]).astype(np.uint8)
    for name, part in zip(published.CIFAR_FILES, np.split(records, 6), strict=True):
        part.tofile(folder / name)
    data = prepare(
        DataSettings(source=str(tmp_path), validation=4),
        ForgetSettings(size=2, copies=0),
        SecretsSettings(),
        seed=0,
    )
    np.testing.assert_array_equal(data.dataset.features, PIXELS)
    training = data.dataset.inputs(np.union1d(data.split.retained, data.split.forget))
    np.testing.assert_allclose([training.mean((0, 2, 3)), training.std((0, 2, 3)) - 1], 0, atol=1e-4)
    shown = previews(data).set_index("sample").loc["29"]
    assert shown["label"] == "bird"
    np.testing.assert_array_equal(Image.open(io.BytesIO(shown["image"])), PIXELS[29].transpose(1, 2, 0))
    (folder / "test_batch.bin").write_bytes(b"short")
    with pytest.raises(UserError, match="binary layout"):
        read("cifar10", folder=str(tmp_path))


def test_torchvision_downloads_only_when_asked(tmp_path, monkeypatch):
    calls = []

    def fetch(root, train, download):
        calls.append((root, download))
        rows = slice(25) if train else slice(25, None)
        return SimpleNamespace(data=PIXELS[rows].transpose(0, 2, 3, 1), targets=CLASSES[rows].tolist())

    def fail(*_, **__):
        raise OSError("no route")

    monkeypatch.setitem(
        sys.modules, "torchvision.datasets", SimpleNamespace(CIFAR10=fetch, FashionMNIST=fail)
    )
    monkeypatch.setattr(published, "DEBIAN_FASHION", tmp_path)
    for name in ("cifar10", "fashion-mnist", "purchase100"):
        with pytest.raises(UserError, match="https://") as refusal:
            read(name, folder=str(tmp_path))
        assert str(tmp_path) in str(refusal.value)
    assert not calls
    np.testing.assert_array_equal(read("cifar10", folder=str(tmp_path), download=True).inputs, PIXELS)
    assert calls == [(str(tmp_path), True)] * 2
    with pytest.raises(UserError, match="no route"):
        read("fashion-mnist", folder=str(tmp_path), download=True)


def test_fashion_mnist_is_read_from_its_four_files(tmp_path):
    for part, rows in (("train", slice(20)), ("t10k", slice(20, None))):
        for name, array in (
            ("images-idx3", PIXELS[rows, 0]),
            ("labels-idx1", CLASSES[rows].astype(np.uint8)),
        ):
            header = np.array([0x800 + array.ndim, *array.shape], ">u4").tobytes()
            (tmp_path / f"{part}-{name}-ubyte.gz").write_bytes(gzip.compress(header + array.tobytes()))
    source = read("fashion-mnist", folder=str(tmp_path))
    np.testing.assert_array_equal(source.inputs, PIXELS[:, :1])
    assert source.classes[source.labels[1]] == "Trouser"


def test_pictures_take_their_folder_as_class_and_their_path_as_id(tmp_path):
    for name, picture in {
        "cat/a.PNG": Image.new("RGB", (50, 20), (255, 0, 0)),
        "dog/b.png": Image.new("RGBA", (9, 9), (0, 0, 0, 0)),
        "dog/c.png": Image.fromarray(np.full((8, 8), 0x8000, np.uint16)),
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        picture.save(tmp_path / name, "PNG")
    (tmp_path / "dog/notes.txt").touch()
    (tmp_path / "dog/._b.png").touch()
    source = read(tmp_path, image_size=8)
    assert source.ids.tolist() == ["cat/a.PNG", "dog/b.png", "dog/c.png"]
    assert (source.classes, source.labels.tolist()) == (("cat", "dog"), [0, 1, 1])
    assert source.inputs[:, :, 4, 4].tolist() == [[255, 0, 0], [255] * 3, [128] * 3]
    assert "dog/notes.txt" in source.warnings[0]
    (tmp_path / "cat/broken.jpg").write_text("no picture")
    with pytest.raises(UserError, match=r"broken\.jpg cannot be read"):
        read(tmp_path)


def test_the_stand_in_says_that_it_is_synthetic_and_can_be_learnt():
    source = synthetic_purchases(8000)
    assert all("synthetic" in text for text in (source.name, *source.notes, *source.classes))
    assert len(np.unique(source.labels)) == 100
    rule = NearestCentroid().fit(source.inputs[:7000], source.labels[:7000])
    assert rule.score(source.inputs[7000:], source.labels[7000:]) > 0.75


def test_a_mistyped_source_names_the_nearest():
    with pytest.raises(UserError, match="Did you mean 'digits'"):
        read("digts")


@pytest.mark.parametrize("line", ["#N/A,0,1", "2,0", "2,0,7"])
def test_a_faulty_line_of_bits_is_refused_and_never_skipped(tmp_path, line):
    (tmp_path / "bits").write_text(f"1,0,1\n{line}\n2,1,1\n")
    with pytest.raises(UserError, match="not in Purchase-100's format"):
        read(tmp_path / "bits")


@pytest.mark.parametrize(
    ("kind", "suffix", "low", "step"),
    [(np.uint16, "png", 1030, 40), (np.int32, "tif", -1000, 3), (np.float32, "tif", 0.25, 0.125)],
)
def test_deep_pictures_are_scaled_by_the_range_that_they_cover_together(tmp_path, kind, suffix, low, step):
    for place, name in enumerate(["a/1", "a/2", "b/1", "b/2"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(np.full((16, 16), low + place * step, kind)).save(tmp_path / f"{name}.{suffix}")
    np.testing.assert_allclose(read(tmp_path, image_size=8).inputs[:, 0, 4, 4], [0, 85, 170, 255], atol=0.01)


def test_pictures_with_hardly_any_range_are_warned_of(tmp_path):
    for name, level in (("a", 4), ("b", 5)):
        (tmp_path / name).mkdir()
        Image.new("RGB", (8, 8), (level,) * 3).save(tmp_path / name / "1.png")
    assert "differ by only 1 of 255 levels" in read(tmp_path, image_size=8).warnings[0]
