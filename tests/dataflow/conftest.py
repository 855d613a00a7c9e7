"""Input for the image pipeline."""

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def frames(tmp_path):
    """A folder of small JPEG files: a disc that moves over noise."""
    folder = tmp_path / "frames"
    folder.mkdir()
    random = np.random.default_rng(1)
    y, x = np.mgrid[:18, :25]
    for k in range(4):
        disc = 150 * (np.hypot(x - 5 * k, y - 9) < 6)
        pixels = disc[..., None] + random.integers(0, 60, (18, 25, 3))
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"frame {k}.jpg")
    return folder
