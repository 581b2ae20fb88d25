import multiprocessing
import os
import pickle
import signal
import threading

import numpy as np
import pytest

import shadelane

ENDLESS = shadelane.glsl("""uniform float step;
    void main() { float x = 0.0; while (x < 1.0) x += step; gl_FragColor = vec4(x); }""")
RAMP = shadelane.sksl("half4 main(float2 xy) { return half4(fract(xy / 100), 0, 1); }")


def test_a_pickle_holds_includes_options_and_inputs(tmp_path):
    (tmp_path / "red.glsl").write_text("const float RED = 1.0;")
    (tmp_path / "main.frag").write_text("""#include "red.glsl"
        uniform float blue; void main() { gl_FragColor = vec4(RED, GREEN, blue, 1); }""")
    shader = shadelane.load(tmp_path / "main.frag", defines={"GREEN": 0.2}).bind(blue=0.4)
    stored = pickle.dumps(shader)
    for file in tmp_path.iterdir():
        file.unlink()
    assert pickle.loads(stored).render(1, 1).tolist() == [[[255, 51, 102, 255]]]


def test_an_endless_loop_meets_its_time_limit():
    with pytest.raises(shadelane.TimeLimitError):
        ENDLESS.render(1, 1, step=0, time_limit=0.05)


@pytest.mark.parametrize("side", [1, 512])
def test_ctrl_c_stops_a_run_while_other_threads_go_on(side):
    # The timer can only fire if the run has let go of the GIL.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt) as raised:
        ENDLESS.render(side, side, step=0)
    signal.signal(signal.SIGINT, previous)
    assert raised.value.__context__ is None
    assert ENDLESS.render(1, 1, step=1)[0, 0, 0] == 255


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_process_renders_on_threads_of_its_own(method):
    expected = RAMP.render(600, 600)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert np.array_equal(pool.apply_async(RAMP.render, (600, 600)).get(60), expected)
