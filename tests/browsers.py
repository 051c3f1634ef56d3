"""Chromium and Firefox behind the same few verbs, so that one test serves both.

Playwright drives only its own build of Firefox, so Debian's is driven by Mozilla's Marionette.
"""

import base64
import json
import os
import shutil
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

LAPTOP = {"width": 1366, "height": 680}
# Waits until the page has drawn what the last action asked for.
_SETTLED = "new Promise(end => requestAnimationFrame(end)).then(() => refresh())"
_WATCH = "addEventListener('error', ({message}) => (window.faults ??= []).push(message))"


def _require(found, what):
    if not found:
        assert not os.environ.get("CI"), f"CI installs {what}"
        pytest.skip(f"needs {what}")
    return found


@contextmanager
def chromium(has_webgl=True):
    """Without a graphics card, WebGL takes several times as long as all the rest."""
    path = _require(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        flags = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
        bare = ["--disable-gpu", "--disable-software-rasterizer", "--disable-webgl"]
        yield driver.chromium.launch(executable_path=path, args=flags if has_webgl else bare)


class Window:
    """A laptop's window. Clicks, keys and drags are real ones, at places on the screen."""

    def open(self, path):
        self.go(Path(path).as_uri())
        self.js(_WATCH)
        return self

    def js(self, expression):
        script = f"{_SETTLED}.then(() => {expression}).then(found => JSON.stringify(found ?? null))"
        return json.loads(self.evaluate(script))

    def each(self, selector, expression):
        """`expression` of every element `e` that matches."""
        return self.js(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})"
        )

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def box(self, selector):
        return self.each(selector, "e.getBoundingClientRect().toJSON()")[0]

    def wait(self, expression):
        deadline = time.monotonic() + 60
        while not self.js(f"Boolean({expression})"):
            assert time.monotonic() < deadline, expression

    def middle(self, selector, text=""):
        """Of the first match with that text, after scrolling to it if it is off the screen."""
        matches = f"[...document.querySelectorAll({json.dumps(selector)})]"
        found = f"{matches}.find(e => e.textContent.includes({json.dumps(text)}))"
        self.js(f"{found}.scrollIntoView({{block: 'nearest'}})")
        box = self.js(f"{found}.getBoundingClientRect().toJSON()")
        return round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)

    def click(self, selector, text=""):
        self.drag([self.middle(selector, text)])

    def pick(self, selector, text):
        """An option of a list."""
        place = f"[...e.options].findIndex(o => o.text.startsWith({json.dumps(text)}))"
        self.each(selector, f"(e.selectedIndex = {place}, e.dispatchEvent(new Event('change')))")


class Chromium(Window):
    def __init__(self, browser):
        self.page = browser.new_context(viewport=LAPTOP).new_page()
        self.evaluate, self.go, self.back = self.page.evaluate, self.page.goto, self.page.go_back
        self.type, self.press = self.page.keyboard.type, self.page.keyboard.press

    def hover(self, place):
        self.page.mouse.move(*place)

    def drag(self, places):
        self.hover(places[0])
        self.page.mouse.down()
        for place in places[1:]:
            self.page.mouse.move(*place, steps=2)
        self.page.mouse.up()

    def saved(self, selector, text):
        with self.page.expect_download() as saving:
            self.click(selector, text)
        return Path(saving.value.path()).read_bytes()

    def printed(self):
        return self.page.pdf(format="Letter")


class Firefox(Window):
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads
        self.go, self.back = driver.navigate, driver.go_back

    def evaluate(self, script):
        return self.driver.execute_script(
            "return window.eval(arguments[0])", [script], sandbox=None
        )

    def _mouse(self, place):
        mouse = self.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        return mouse.pointer_move(*map(round, place))

    def hover(self, place):
        self._mouse(place).perform()

    def drag(self, places):
        mouse = self._mouse(places[0]).pointer_down()
        for place in places[1:]:
            mouse.pointer_move(*map(round, place), duration=30)
        mouse.pointer_up().perform()

    def type(self, text):
        self.driver.actions.sequence("key", "keys").send_keys(text).perform()

    def press(self, key):
        self.type({"Enter": "\ue007", "Escape": "\ue00c"}[key])

    def saved(self, selector, text):
        self.click(selector, text)
        deadline = time.monotonic() + 60
        while [p.suffix != ".part" and p.stat().st_size > 0 for p in self.downloads.iterdir()] != [
            True
        ]:
            assert time.monotonic() < deadline
            time.sleep(0.1)
        (path,) = self.downloads.iterdir()
        content = path.read_bytes()
        path.unlink()
        return content

    def printed(self):
        # The client has no method of its own for this command of the protocol.
        return base64.b64decode(self.driver._send_message("WebDriver:Print", {}, key="value"))


@contextmanager
def window_of(name, folder):
    if name == "chromium":
        with chromium(has_webgl=False) as browser:
            yield Chromium(browser)
        return
    path = shutil.which("firefox-esr") or pytest.skip("needs firefox-esr on the PATH")
    marionette = pytest.importorskip("marionette_driver.marionette")
    (downloads := folder / "downloads").mkdir()
    preferences = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
        "browser.download.viewableInternally.enabledTypes": "",
    }
    driver = marionette.Marionette(
        bin=path, headless=True, port=0, prefs=preferences, gecko_log=str(folder / "log")
    )
    try:
        driver.start_session()
        driver.set_window_rect(width=LAPTOP["width"], height=LAPTOP["height"] + 85)
        yield Firefox(driver, downloads)
    finally:
        driver.cleanup()
