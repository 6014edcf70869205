"""The reference pages follow the table of keys, and every example in the docs is a valid job."""

import re

import job_reference
import pytest
from rig import SOURCE, perfrig, write_job

pytestmark = pytest.mark.once

STALE = "stale: run tests/job_reference.py"


def examples():
    for page in [*SOURCE.glob("README.md"), *sorted(SOURCE.glob("docs/**/*.md"))]:
        blocks = re.findall(r"^ *```ini\n(.*?)^ *```", page.read_text(), re.DOTALL | re.MULTILINE)
        for number, text in enumerate(blocks, 1):
            yield pytest.param(text, id=f"{page.name}-{number}")


def test_the_key_reference_is_fresh():
    assert job_reference.PAGE.read_text() == job_reference.page(), STALE


def test_the_manual_page_is_fresh():
    assert job_reference.MANUAL.read_text() == job_reference.manual(), STALE


@pytest.mark.parametrize("text", list(examples()))
def test_an_example_is_planned_or_cannot_be_measured_here(text):
    done = perfrig("plan", write_job(text), status=None)
    assert done.returncode in (0, 3), done.stderr
