"""Uses the page of `shadelane view` in headless Chromium: browser.py BINARY [SCREENSHOT_FOLDER]"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

ROOT = Path(__file__).resolve().parents[3]
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = "<img src=x onerror=\"document.title='run'\">"
SHADER = f"""// {MARKUP}
#include "blue.glsl"
uniform float green;
float twice(float x) {{
    return 2.0 * x;
}}
void mainImage(out vec4 color, vec2 p) {{
    float red = twice(p.y) / 255.0;
    color = vec4(red, green, BLUE + iMouse.x / 255.0, 1);
}}
"""


class Page:
    def __init__(self, browser, binary, screenshots):
        self.browser, self.binary, self.screenshots = browser, binary, screenshots

    @contextmanager
    def viewing(self, folder, *words):
        command = [self.binary, "view", *words]
        quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=folder, text=True, **quiet) as server:
            try:
                self.browser.get(server.stdout.readline().strip())
                yield
            finally:
                server.terminate()

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def until(self, holds, what):
        wait = WebDriverWait(self.browser, 20, 0.05, [StaleElementReferenceException])
        wait.until(lambda _: holds(), what)

    def shows(self, selector, words):
        self.until(lambda: words in self.find(selector).text, f"{words!r} in {selector}")

    def pixel(self, x, y):
        script = "return [...arguments[0].getContext('2d').getImageData(...arguments[1]).data]"
        return self.browser.execute_script(script, self.find("#picture"), [x, y, 1, 1])

    def draws(self, x, y, color):
        self.until(lambda: self.pixel(x, y) == color, f"{color} at {x}, {y}")

    def pointer_at(self, x, y):
        canvas = self.find("#picture")
        width, height = (int(canvas.get_attribute(side)) for side in ("width", "height"))
        scale = canvas.rect["width"] / width
        offset = [round((at + 0.5 - side / 2) * scale) for at, side in ((x, width), (y, height))]
        return ActionChains(self.browser, duration=0).move_to_element_with_offset(canvas, *offset)

    def press(self, key):
        ActionChains(self.browser).send_keys(key).perform()

    def photograph(self, name):
        if self.screenshots:
            self.browser.save_screenshot(f"{self.screenshots}/{name}.png")


def editing_and_debugging(page, folder):
    shader, included = folder / "toy.glsl", folder / "blue.glsl"
    shader.write_text(SHADER)
    included.write_text("#define BLUE 0.0\n")
    with page.viewing(folder, "toy.glsl", "--size", "32x16", "-u", "green=0.2"):
        page.draws(0, 0, [31, 51, 0, 255])
        page.shows("#source", MARKUP)
        assert not page.browser.find_elements(By.TAG_NAME, "img")
        clock = page.find("#clock").text
        page.until(lambda: page.find("#clock").text != clock, "time to pass")

        page.find("input[type=number]").send_keys(Keys.CONTROL, "a", Keys.NULL, "1")
        page.draws(0, 15, [1, 255, 0, 255])
        included.write_text("#define BLUE 0.2\n")
        page.draws(0, 15, [1, 255, 51, 255])

        page.pointer_at(3, 5).click().perform()
        page.shows("#pixel", "Pixel 3, 5")
        page.shows(".current", "float red")
        page.shows("#locals", "(3.5, 10.5)")
        page.find("[data-command=into]").click()
        page.shows(".current", "return 2.0 * x")
        page.shows("#stack", "twice")
        page.press("o")
        page.shows("#locals", "21.0")
        page.press("b")
        page.shows(".current", "return 2.0 * x")
        page.find(".line:nth-child(9) .line-number").click()
        page.press("c")
        page.shows(".current", "color = vec4")
        page.press(Keys.ESCAPE)

        page.pointer_at(2, 2).click_and_hold().perform()
        page.pointer_at(10, 2).release().perform()
        page.draws(0, 15, [1, 255, 61, 255])

        shader.write_text(SHADER.replace("twice(p.y)", "thrice(p.y)"))
        page.shows(".line:nth-child(8) + .note.error", "thrice")
        page.shows("#status", "1 error")
        page.photograph("error")

        shader.write_text(SHADER.replace("twice(p.y)", "sqrt(p.x - 4.0)"))
        page.shows("#nan-count", "NaN in 64 of")
        page.draws(0, 0, [255, 0, 255, 255])
        page.find("#find-nan").click()
        page.shows(".note.fault", "sqrt(p.x - 4.0) made a NaN")
        page.find("#problems .fault").click()
        page.shows(".current", "sqrt")
        page.photograph("nan")


def a_save_ends_an_endless_shader(page, folder):
    shader = folder / "endless.glsl"
    text = "void mainImage(out vec4 c, vec2 p) { c = vec4(1); LOOP }"
    shader.write_text(text.replace("LOOP", "while (p.x > 0.0) c = sin(c);"))
    with page.viewing(folder, "endless.glsl", "--size", "8x8", "--time-limit", "inf"):
        page.shows("#source", "while")
        shader.write_text(text.replace("LOOP", ""))
        page.draws(0, 0, [255, 255, 255, 255])
        page.shows("#status", "Compiled")


def a_project_keeps_its_buffers(page, folder):
    start = "void mainImage(out vec4 c, vec2 p) { c = texelFetch(iChannel0, ivec2(p), 0)"
    (folder / "count.glsl").write_text(start + " + vec4(0.1, 0, 0, 0); }")
    (folder / "image.glsl").write_text(start + "; }")
    (folder / "toy.toml").write_text(
        '[buffer_a]\nsource = "count.glsl"\niChannel0 = "buffer_a"\n'
        '[image]\nsource = "image.glsl"\niChannel0 = "buffer_a"\n'
    )
    with page.viewing(folder, "toy.toml", "--size", "8x8"):
        page.draws(0, 0, [255, 0, 0, 255])


def the_example(page, _):
    with page.viewing(ROOT, "examples/julia.sksl", "--size", "640x480"):
        page.shows("#speed", "640")
        page.find(".line:nth-child(27) .line-number").click()
        page.pointer_at(250, 150).click().perform()
        page.shows("#locals", "smoothSteps")
        page.photograph("view")


def main():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [*FLAGS, "--window-size=1280,900", *["--no-sandbox"] * is_root]:
        options.add_argument(flag)
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    tests = [
        editing_and_debugging,
        a_save_ends_an_endless_shader,
        a_project_keeps_its_buffers,
        the_example,
    ]
    with webdriver.Chrome(options, service) as browser:
        page = Page(browser, Path(sys.argv[1]).resolve(), sys.argv[2] if sys.argv[2:] else None)
        for test in tests:
            with tempfile.TemporaryDirectory() as folder:
                test(page, Path(folder))
            logs = browser.get_log("browser")
            faults = [log for log in logs if log["source"] in ("javascript", "security")]
            assert not faults, faults
            print("ok", test.__name__)


if __name__ == "__main__":
    main()
