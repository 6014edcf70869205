"""The published schema is sound, can refuse a document, and names what the manual does."""

import json
import re

import jsonschema
import pytest
import results_schema
from documents import count, one_run, saved
from rig import FIXTURES, SOURCE, first_run, results

SCHEMA = json.loads(results_schema.PATH.read_text())


def test_it_is_a_schema_that_takes_released_files_and_later_fields():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    stored = [json.loads(path.read_text()) for path in FIXTURES.glob("released/**/*.json")]
    released = [each for each in stored if each.get("format") == "perfrig-results"]
    assert released
    for each in released:
        jsonschema.validate({**each, "later": 1}, SCHEMA)


@pytest.mark.parametrize(
    "change",
    [{"value": None}, {"status": "new"}, {"unlisted": 1}, {"enabled_ns": -1}, {"exact": False}],
)
def test_a_wrong_count_among_good_ones_is_noticed(change):
    found = results("report", saved(one_run(*[count(name, 1) for name in "abc"])))
    first_run(found)["counts"][1].update(change)
    with pytest.raises(jsonschema.ValidationError):
        results_schema.checked(found)


def test_the_manual_explains_every_field():
    named = set(re.findall(r'[`"](\w+)[`"]', (SOURCE / "docs/reference/results.md").read_text()))
    objects = SCHEMA, *SCHEMA["$defs"].values()
    assert {key for each in objects for key in each.get("properties", ())} - named == set()
