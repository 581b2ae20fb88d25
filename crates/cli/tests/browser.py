"""Uses the page of `shadelane view` in headless Chromium, and in Firefox if that is installed.

browser.py BINARY [SCREENSHOT_FOLDER]
"""

import datetime
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from selenium import webdriver
from selenium.common.exceptions import NoSuchElementException, StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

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
WINDOW = (1280, 900)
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
        wait = WebDriverWait(
            self.browser, 20, 0.05, [NoSuchElementException, StaleElementReferenceException]
        )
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
        self.browser.execute_script("scrollTo(0, 0)")
        scale = canvas.rect["width"] / width
        offset = [round((at + 0.5 - side / 2) * scale) for at, side in ((x, width), (y, height))]
        return ActionChains(self.browser, duration=0).move_to_element_with_offset(canvas, *offset)

    def press(self, key):
        ActionChains(self.browser).send_keys(key).perform()

    def pick(self, x, y):
        self.pointer_at(x, y).key_down(Keys.SHIFT).click().key_up(Keys.SHIFT).perform()

    def line_number(self, line):
        return self.find(f".line:nth-child({line}) .line-number")

    def seek(self, seconds):
        script = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"
        self.browser.execute_script(script, self.find("#time"), seconds)

    def type(self, selector, text):
        self.find(selector).send_keys(Keys.CONTROL, "a")
        self.find(selector).send_keys(text)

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

        page.type("input[type=number]", "1")
        page.draws(0, 15, [1, 255, 0, 255])
        included.write_text("#define BLUE 0.2\n")
        page.draws(0, 15, [1, 255, 51, 255])

        page.pick(3, 5)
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
        page.line_number(9).click()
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
        page.shows("#status", "Drawing")
        page.browser.refresh()
        page.shows("#source", "while")
        page.shows("#status", "Drawing")
        shader.write_text(text.replace("LOOP", ""))
        page.draws(0, 0, [255, 255, 255, 255])
        page.shows("#status", "Compiled")


def project(folder, buffer, picture=""):
    (folder / "passes").mkdir(exist_ok=True)
    start = "void mainImage(out vec4 c, vec2 p) {\nc = texelFetch(iChannel0, ivec2(p), 0);\n"
    (folder / "passes/a.glsl").write_text(f"uniform float ink;\n{start}{buffer}\n}}")
    (folder / "image.glsl").write_text(f"{start}{picture}}}")
    (folder / "toy.toml").write_text(
        '[buffer_a]\nsource = "passes/a.glsl"\niChannel0 = "buffer_a"\n'
        '[image]\nsource = "image.glsl"\niChannel0 = "buffer_a"\n'
    )


def a_project_keeps_what_the_mouse_painted(page, folder):
    paint = "if (floor(p) == iMouse.xy) c += vec4(iMouse.w > 0.0, iMouse.z > 0.0, 0, 0) * ink;"
    project(folder, paint)
    with page.viewing(folder, "toy.toml", "--size", "8x8"):
        page.shows("#problems", "not set, so they are zero: ink")
        page.type("input[type=number]", "0.2")
        page.until(lambda: page.find("#status").text == "Compiled", "the warning to go")
        page.pointer_at(2, 1).click_and_hold().perform()
        page.draws(2, 1, [51, 255, 0, 255])
        page.pointer_at(2, 1).release().perform()
        page.pointer_at(5, 5).click().perform()
        page.until(lambda: page.pixel(5, 5)[0] == 51, "a click to arrive once")

        page.pick(2, 1)
        page.shows("#pixel", "(0.2, ")
        assert page.pixel(2, 1) == [51, 255, 0, 255]
        Select(page.find("#pass")).select_by_visible_text("buffer_a")
        page.shows("#source", "ink")
        page.shows(".current", "texelFetch")

        project(folder, paint + " oops;")
        page.shows(".line:nth-child(4) + .note.error", "oops")
        project(folder, paint.replace("* ink", "* ink * 2.0"))
        page.draws(2, 1, [102, 255, 0, 255])


def the_cause_is_found_in_its_frame_and_iteration(page, folder):
    project(
        folder, "for (int i = 0; i < 9; i++)\nc.x +=\nsqrt(iFrame == 5 ? 6.0 - float(i) : 0.0);"
    )
    with page.viewing(folder, "toy.toml", "--size", "4x4"):
        page.shows("#nan-count", "NaN in 16")
        page.find("#find-nan").click()
        page.shows("#problems", "of buffer_a, first in frame 5")
        page.find("#problems .fault").click()
        page.shows(".current", "c.x +=")
        page.until(lambda: re.search(r"\bi\s+7\b", page.find("#locals").text), "i to be 7")
        page.seek(0)
        page.until(lambda: "sqrt" not in page.find("#problems").text, "the list to go")
        page.seek(30)
        page.shows("#clock", "30.00")


def a_child_moves_and_has_its_faults_found(page, folder):
    (folder / "top.sksl").write_text(
        "uniform shader a, b; half4 main(float2 p) { return a.eval(p) + b.eval(p); }"
    )
    (folder / "a.sksl").write_text(
        "uniform float time;\nhalf4 main(float2 p) {\nreturn half4(sqrt(0.3 - time));\n}"
    )
    with page.viewing(folder, "top.sksl", "--size", "4x4", "-i", "a=a.sksl"):
        page.shows("#problems", "nothing is bound to `b`")
        page.shows("#nan-count", "NaN in 16")
        page.find("#find-nan").click()
        page.shows("#problems", "a.sksl:3:14")
        page.find("#problems .fault").click()
        page.shows(".current", "sqrt(0.3")


def a_trace_keeps_its_place_and_its_tab(page, folder):
    shader, included = folder / "a.frag", folder / "sum.glsl"
    loop = "float sum() {\nfloat all = 0.0;\nfor (int i = 0; i < 5; i++)\nall += k;\nreturn all;\n}"
    included.write_text(loop)
    shader.write_text(
        "#version 330\nuniform Knobs { float k; };\nuniform vec4 iDate;\nout vec4 c;\n"
        '#include "sum.glsl"\nvoid main() {\nvec2 p = gl_FragCoord.xy;\n'
        "c = vec4(sum(), (iDate.x - 2000.0) / 255.0, 0, 1);\n}"
    )
    year = datetime.datetime.now().astimezone().year - 2000
    with page.viewing(folder, "a.frag", "--size", "8x8"):
        page.draws(0, 0, [0, year, 0, 255])
        page.press("p")
        page.press(Keys.ARROW_LEFT + Keys.ENTER)
        page.shows("#pixel", "Pixel 3, 4")
        page.find("#files button:last-child").click()
        page.line_number(4).click()
        page.press("ccc")
        page.find("#watch").send_keys("vec2(i, all)", Keys.ENTER)
        page.shows("#watches", "(2.0, 0.0)")
        page.type("input[type=number]", "0.04")
        page.shows("#watches", "(2.0, 0.08)")
        # Many editors empty a file before they write it, and that may be seen.
        included.write_text("")
        page.shows("#status", "error")
        included.write_text("// One.\n// Two.\n" + loop.replace("0.0", "0.5"))
        page.shows("#watches", "(2.0, 0.58")
        page.shows(".line:nth-child(6).current.breakpoint", "all += k")

        first, url = page.browser.current_window_handle, page.browser.current_url
        host, port = url.split("/")[2].split(":")
        with socket.create_connection((host, port)) as stalled:
            head = f"POST /state HTTP/1.1\r\nHost: {host}:{port}\r\nContent-Length: 9999\r\n\r\n{{"
            stalled.sendall(head.encode())
            page.browser.switch_to.new_window("tab")
            page.browser.get(url)
            page.shows("#speed", "8")
            page.pick(7, 7)
            page.shows("#pixel", "Pixel 7, 7")
        page.browser.close()
        page.browser.switch_to.window(first)
        page.find("[data-command=run]").click()
        page.shows("#watches", "(3.0, 0.62")

        page.browser.set_window_size(600, 800)
        assert page.browser.execute_script("return document.body.scrollWidth <= innerWidth")
        assert page.find("#source").rect["height"] >= 200
        page.photograph("narrow")
        page.browser.set_window_size(*WINDOW)
        page.browser.refresh()
        page.draws(0, 0, [179, year, 0, 255])
        page.find("#time").send_keys(" ")
        page.shows("#play", "Play")


def the_example(page, _):
    with page.viewing(ROOT, "examples/julia.sksl", "--size", "640x480"):
        page.shows("#speed", "640")
        page.line_number(27).click()
        page.pointer_at(250, 150).click().perform()
        page.shows("#locals", "smoothSteps")
        page.photograph("view")


def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [*FLAGS, *["--no-sandbox"] * is_root]:
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    options.add_argument("--headless")
    return webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver")))


def main():
    tests = [
        editing_and_debugging,
        a_save_ends_an_endless_shader,
        a_project_keeps_what_the_mouse_painted,
        the_cause_is_found_in_its_frame_and_iteration,
        a_child_moves_and_has_its_faults_found,
        a_trace_keeps_its_place_and_its_tab,
        the_example,
    ]
    has_firefox = shutil.which("firefox-esr") and shutil.which("geckodriver")
    for start in [*[firefox] * bool(has_firefox), chromium]:
        with start() as browser:
            browser.set_window_size(*WINDOW)
            page = Page(browser, Path(sys.argv[1]).resolve(), sys.argv[2] if sys.argv[2:] else None)
            for test in tests:
                with tempfile.TemporaryDirectory() as folder:
                    test(page, Path(folder))
                logs = browser.get_log("browser") if start is chromium else []
                faults = [log for log in logs if log["source"] in ("javascript", "security")]
                assert not faults, faults
                print("ok", start.__name__, test.__name__)


if __name__ == "__main__":
    main()
