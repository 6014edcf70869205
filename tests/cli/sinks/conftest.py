"""The browser, for the tests of pages."""

import pytest
from browser import CHROMIUM, Browser


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("chromium is not installed")
    started = Browser(tmp_path_factory.mktemp("chromium"))
    yield started
    started.close()


@pytest.fixture
def browser(chromium):
    """No test may leave a message in the console, or make a request."""
    yield chromium
    assert chromium.complaints() == []
