"""The shell examples of the pages that have no test of their own."""

import os
import re
import subprocess

import pytest
from rig import BUILD, SOURCE, TIMEOUT, needs_counting

pytestmark = [needs_counting, pytest.mark.once]


@pytest.mark.parametrize("page", ["README.md", "docs/counting.md", "docs/sampling.md"])
def test_the_examples_run(page):
    (script,) = re.findall(r"```sh\n(.*?)```", (SOURCE / page).read_text(), re.DOTALL)
    environment = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", script], env=environment, check=True, timeout=TIMEOUT)


def test_every_page_is_listed_and_every_link_leads_somewhere():
    readme = SOURCE / "README.md"
    for page in [readme, *SOURCE.glob("docs/*.md")]:
        assert page == readme or f"(docs/{page.name})" in readme.read_text()
        for link in re.findall(r"\]\((?!http)([^)#]+)[^)]*\)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"
