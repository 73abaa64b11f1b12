"""Opens a report in the machine's own headless Chromium."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest

WIDTHS = {"desktop": 1280, "phone": 360}

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
_QUIET = (
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
)


@contextmanager
def chromium_or_skip():
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    # Ubuntu's chromium-browser may be a stub that only asks for a snap.
    programs = filter(None, map(shutil.which, _PROGRAMS))
    program = next((one for one in programs if _starts(one)), None)
    if program is None:
        pytest.skip("Chromium is not installed")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=list(_QUIET))
        yield browser
        browser.close()


@contextmanager
def checked_page(browser, path, width):
    """The page, unfolded. It must load nothing, log nothing and not scroll sideways."""
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    url = path.resolve().as_uri()
    page.goto(url)
    for _ in ("folded", "unfolded"):
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    for link in page.evaluate("[...document.links].map(link => link.getAttribute('href'))"):
        assert page.locator(link).count() if link[0] == "#" else (path.parent / link).is_file()
    yield page
    page.close()
    assert complaints == []
    assert [one for one in requests if not one.startswith("data:")] == [url]


def _starts(program):
    return subprocess.run([program, "--version"], capture_output=True, timeout=60).returncode == 0
