"""Headless Chromium, driven as a user would: by keys and clicks."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from api import eventually


class Browser:
    def __init__(self, folder):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium") or pytest.skip("no chromium")
        driver = shutil.which("chromedriver") or pytest.skip("no chromedriver")
        quiet = "gpu quic background-networking component-update sync".split()
        flags = ["headless", "no-first-run", "window-size=1400,1000", *(f"disable-{each}" for each in quiet)]
        flags += ["no-sandbox"] if os.geteuid() == 0 else []
        for flag in (*flags, f"user-data-dir={folder / 'profile'}"):
            options.add_argument(f"--{flag}")
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        service = Service(driver, env={"PATH": os.environ["PATH"], "HOME": str(folder)})
        self.driver = webdriver.Chrome(service=service, options=options)
        self.open = self.driver.get
        self.close = self.driver.quit

    def evaluate(self, expression):
        """`all` selects elements."""
        return self.driver.execute_script(
            f"const all = (selector) => [...document.querySelectorAll(selector)]; return {expression}"
        )

    def texts(self, selector):
        return self.evaluate(f"all({selector!r}).map(each => each.textContent)")

    def await_text(self, selector, fragment):
        def check():
            assert fragment in "".join(self.texts(selector))

        eventually(check)

    def rows(self, section):
        return self.evaluate(f"all('#{section} tbody tr').map(row => [...row.cells].map(c => c.textContent))")

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def focused(self):
        return self.evaluate("document.activeElement.ariaLabel ?? document.activeElement.textContent")

    def errors(self):
        """Those of scripts, and what the page's policy has blocked."""
        return [each["message"] for each in self.driver.get_log("browser") if each["source"] != "network"]
