import numpy as np
import pytest

from engine.charts import theme

# Machado, Oliveira and Fernandes (2009), on linear RGB.
VISIONS = {
    "normal": np.eye(3),
    "protan": [[0.1523, 1.0526, -0.2049], [0.1145, 0.7863, 0.0992], [-0.0039, -0.0481, 1.0520]],
    "deutan": [[0.3673, 0.8606, -0.2280], [0.2801, 0.6725, 0.0474], [-0.0118, 0.0429, 0.9689]],
    "tritan": [[1.2555, -0.0767, -0.1788], [-0.0784, 0.9308, 0.1476], [0.0047, 0.6914, 0.3039]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
PALETTE = (*theme.SERIES, theme.FLOOR)


def linear(colours):
    values = np.array([list(bytes.fromhex(colour[1:])) for colour in colours]) / 255
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


@pytest.mark.parametrize("vision", VISIONS)
def test_any_two_colours_stay_apart(vision):
    seen = (linear(PALETTE) @ np.transpose(VISIONS[vision])).clip(0, 1)
    x, y, z = np.cbrt(seen @ TO_XYZ.T / TO_XYZ.sum(1)).T
    lab = np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=1)
    distances = np.linalg.norm(lab[:, None] - lab, axis=2)
    assert distances[np.triu_indices(len(PALETTE), 1)].min() > 15


@pytest.mark.parametrize("dark", [False, True])
def test_every_colour_shows_on_both_backgrounds(dark):
    paper, *inks = linear([theme.config(dark)["background"], *PALETTE]) @ TO_XYZ[1] + 0.05
    assert min(max(ink / paper, paper / ink) for ink in inks) > 2


def test_a_method_keeps_its_colour_whatever_it_is_shown_with():
    together = theme.series_colours("method", ["mine.py:blur", "salun", "ga"])
    assert together[1:] == [theme.series_colours("method", [name])[0] for name in ("salun", "ga")]
    assert len(set(together)) == 3
