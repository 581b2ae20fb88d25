"""Unit tests of a shader's functions, and a snapshot of a whole picture. Run it with pytest."""

from pathlib import Path

import numpy as np

import shadelane

HERE = Path(__file__).parent
shapes = shadelane.load(HERE / "shapes.glsl", library=True)


def test_a_box_is_one_away_from_a_point_past_its_face():
    assert shapes.function("box")([3, 0, 0], [2, 1, 1]) == 1


def test_a_sphere_agrees_with_numpy():
    points = np.random.default_rng(0).normal(size=(10_000, 3))
    distances = shapes.function("sphere")(points, radius=0.5)
    np.testing.assert_allclose(distances, np.linalg.norm(points, axis=1) - 0.5, atol=1e-6)


def test_the_trails_look_as_they_did():
    picture = shadelane.Project(HERE.parent / "trails" / "trails.toml").render(96, 54, frame=60)
    shadelane.expect(picture, HERE.parent / "golden" / "trails.png")
