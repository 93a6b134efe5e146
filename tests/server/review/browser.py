"""A real browser on the review page, and the real command behind it."""

import contextlib
import os
import re
import shutil
import subprocess
import sys

from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")

_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextlib.contextmanager
def review_process(*arguments):
    """Yields the process of `kmatch review` and its port, once the page is ready."""
    command = [sys.executable, "-m", "kmatch", "review", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, int(re.search(r"127\.0\.0\.1:(\d+)", process.stdout.readline())[1])
        finally:
            process.kill()


@contextlib.contextmanager
def laptop_browser():
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's sandbox refuses root.
    for flag in [*_FLAGS, *["--no-sandbox"] * is_root]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        size = {"width": 1366, "height": 660, "deviceScaleFactor": 1, "mobile": False}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        yield Tab(driver)


class Tab:
    """It is worked with the keyboard alone."""

    def __init__(self, driver):
        self.driver = driver

    def open(self, port):
        self.driver.get(f"http://127.0.0.1:{port}")
        self.wait_for("body[aria-busy=false]")

    def press(self, *keys):
        for each in keys:
            webdriver.ActionChains(self.driver, duration=0).send_keys(each).perform()
            self.wait_for("body[aria-busy=false]")

    def texts(self, selector):
        script = (
            "return [...document.querySelectorAll(arguments[0])].map(x => x.textContent.trim())"
        )
        return self.driver.execute_script(script, selector)

    def wait_for(self, selector, count=1):
        wait = WebDriverWait(self.driver, 60, poll_frequency=0.05)
        wait.until(lambda _: len(self.texts(selector)) == count, selector)

    @property
    def pair(self):
        return self.texts("th.id")
