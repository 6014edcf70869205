"""Holds the results files that the tests have perfrig write to the published schema."""

import functools
import json
import os
from pathlib import Path

PATH = Path(__file__).resolve().parent.parent / "docs" / "results.schema.json"
START = b'{\n  "format": "perfrig-results",\n'  # the tests' own inputs are on one line


def closed(schema):
    """Users may meet later fields and words, but this release must write only what is listed."""
    if not isinstance(schema, dict):
        return schema
    schema = {key: closed(value) for key, value in schema.items()}
    if schema.get("type") == "object":
        schema.setdefault("additionalProperties", False)
    if "examples" in schema:
        schema["enum"] = schema["examples"]
    return schema


@functools.cache
def validator():
    import jsonschema  # slow to load, and most tests write no results

    return jsonschema.Draft202012Validator(closed(json.loads(PATH.read_text())))


def thinned(value, key=None):
    """Validating is slow, so of a list's objects that look alike only one stays."""
    if isinstance(value, dict):
        parts = {name: thinned(each, name) for name, each in value.items()}
        return {n: p[0] for n, p in parts.items()}, tuple((n, p[1]) for n, p in parts.items())
    if isinstance(value, list):
        parts = [thinned(each) for each in value]
        by_look = {look: each for each, look in parts}
        is_of_objects = value and isinstance(value[0], dict)
        return [*by_look.values()] if is_of_objects else value, frozenset(by_look)
    if key in ("status", "better", "verdict", "statistic", "over") or isinstance(value, bool):
        return value, value
    return value, (type(value), isinstance(value, (int, float)) and value < 0)


def checked(document):
    validator().validate(thinned(document)[0])
    return document


def check_if_results(output):
    data = output.encode(errors="replace") if isinstance(output, str) else output or b""
    if data.startswith(START) and b"\n}\n" in data:  # some tests cut a file short on purpose
        checked(json.loads(data[: data.index(b"\n}\n") + 2]))


def check_files(folder):
    for entry in os.scandir(folder):
        if entry.is_file(follow_symlinks=False) and os.access(entry, os.R_OK):
            with open(entry, "rb") as file:
                if file.read(len(START)) == START:
                    check_if_results(START + file.read())
