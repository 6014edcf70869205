"""`perfrig plugin new`. The installation test builds its projects with meson."""

import os
from pathlib import Path

import pytest
from rig import perfrig
from sdk_rig import INCLUDE, tool


@pytest.mark.parametrize("kind", ["pmu", "sink"])
def test_the_source_builds_without_a_warning_and_conforms(kind):
    steps = perfrig("plugin", "new", kind, "my_own-2", "a folder/it's").stdout
    assert "cd 'a folder/it'\\''s'\n" in steps
    assert sorted(os.listdir("a folder/it's")) == sorted(["meson.build", f"{kind}-my_own-2.c"])
    flags = ["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", f"-I{INCLUDE}"]
    tool("cc", *flags, f"a folder/it's/{kind}-my_own-2.c", "-o", f"{kind}-my_own-2.so")
    perfrig("plugin", "test", f"{kind}-my_own-2.so")


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["new", "backend", "a", "folder"], "not a kind of plugin"),
        (["new", "pmu", "a/b", "folder"], "cannot name a plugin"),
        (["new", "pmu", 'a"', "folder"], "cannot name a plugin"),
        (["new", "pmu", "", "folder"], "cannot name a plugin"),
        (["new", "pmu", "kernel", "folder"], "would hide"),
        (["new", "sink", "json", "folder"], "would hide"),
        (["new", "pmu", "a", "."], "meson.build already exists"),
        (["new", "pmu", "a"], "usage: perfrig plugin"),
        (["old"], "usage: perfrig plugin"),
    ],
)
def test_wrong_usage_writes_nothing(arguments, words):
    Path("meson.build").write_text("mine")
    assert words in perfrig("plugin", *arguments, status=2).stderr
    assert os.listdir() == ["meson.build"] and Path("meson.build").read_text() == "mine"
