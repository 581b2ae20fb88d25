"""wgpu, unchanged, on the driver. `.ci/vulkan` runs this, with `shadelane` on the path."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOTS = Path(__file__).resolve().with_name("roots.py")
SCENES = ROOTS.parents[4] / "bench/scenes.py"


def on_driver(*options, program):
    command = ["shadelane", "vulkan", *options, "--", sys.executable, *program]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_threads_create_and_record_at_once():
    on_driver(program=[ROOTS, "16"])


def test_texels_are_filtered_and_fetched():
    on_driver(program=[ROOTS.with_name("texels.py")])


def test_the_manifest_works_from_anywhere(tmp_path):
    manifest = subprocess.check_output(["shadelane", "vulkan", "--manifest"], text=True).strip()
    env = os.environ | {"VK_DRIVER_FILES": manifest}
    subprocess.run([sys.executable, ROOTS, "1"], env=env, cwd=tmp_path, check=True)


def test_a_nan_is_traced_to_its_pipeline_and_line():
    report = on_driver("--find-nan", program=[ROOTS, "1"])
    assert re.search(r'pipeline \d+ "roots".*:3:\d+: `sqrt.*made a NaN', report)
    assert "invocation 2,0,0" in report
    assert "operands: -1.0" in report


def test_the_profile_lists_each_pipeline():
    report = on_driver("--profile", program=[ROOTS, "3"])
    assert len(re.findall(r"% +1  pipeline \d+.*\(roots\)", report)) == 3


def test_a_frame_has_the_same_bits_everywhere(tmp_path):
    pictures = []
    for options in ([], ["--threads", "1", "--backend", "pipeline"]):
        on_driver(*options, program=[SCENES, "--here", tmp_path, "0", "plot", "first_draw"])
        pictures.append([np.load(path)["pixels"] for path in sorted(tmp_path.glob("*.npz"))])
    np.testing.assert_equal(*pictures)
    assert all(np.count_nonzero(picture) > 1000 for picture in pictures[0])


def test_a_missing_program_is_named():
    command = ["shadelane", "vulkan", "--", "no-such-program"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "cannot run no-such-program" in done.stderr) == (1, True)
