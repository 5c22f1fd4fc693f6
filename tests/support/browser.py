"""Headless Chromium, for the pages of `pgokit report`."""
import json
import os
from pathlib import Path

from support.tools import missing, tool

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage", "--window-size=1280,1100"]


class Browser:
    def __init__(self, folder: Path):
        try:
            from selenium import webdriver
            from selenium.webdriver.chrome.service import Service
        except ImportError:
            missing("python3-selenium")
        options = webdriver.ChromeOptions()
        options.binary_location = tool("chromium")
        # Chromium does not start as root with its sandbox.
        for flag in FLAGS + [f"--user-data-dir={folder}"] + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service(tool("chromedriver")), options=options)
        self.driver.get("about:blank")
        self.requests()

    def open(self, page: Path, scheme: str = "light", width: int = 0) -> None:
        """A `width` of 0 is the window's."""
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 844 if width else 0, "deviceScaleFactor": 0, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        self.driver.get(page.as_uri())

    def evaluate(self, expression: str, *arguments: object):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def find(self, selector: str, text: str = ""):
        """The first element that matches, and has `text` if that is given."""
        found = self.evaluate("[...document.querySelectorAll(arguments[0])].find("
                              "each => !arguments[1] || each.textContent === arguments[1])",
                              selector, text)
        assert found, f"there is no {selector} {text}"
        return found

    def texts(self, selector: str) -> list[str]:
        return self.evaluate(
            "[...document.querySelectorAll(arguments[0])].map(each => each.textContent)", selector)

    def press(self, *keys: str) -> None:
        """Each is a character, or a name such as ENTER."""
        from selenium.webdriver import ActionChains, Keys
        ActionChains(self.driver).send_keys(*(getattr(Keys, key, key) for key in keys)).perform()

    def console(self) -> list[str]:
        """What was logged since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def requests(self) -> list[str]:
        """The URLs that were asked for since the last call."""
        events = [json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance")]
        return [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"]
