import signal

import pytest
import results_schema


def pytest_configure():
    """`nohup` and `&` leave signals ignored, and the commands under test would inherit that."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)  # exec resets a handler, unlike SIG_IGN


@pytest.fixture(autouse=True)
def in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    results_schema.check_files(tmp_path)
