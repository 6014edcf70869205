"""Folders of results whose figures are simulated, for `perfrig trend`."""

import json
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from documents import count, document, run, workload
from rig import perfrig

DAY_NS = 86_400 * 10**9
START_NS = 1_700_000_000 * 10**9
HOST = document()["host"]


def noisy(levels: Sequence[float], seed: int, noise: float = 0.02) -> list[float]:
    chance = random.Random(seed)
    return [level * chance.gauss(1, noise) for level in levels]


def step(at: int, ratio: float, length: int = 200) -> list[float]:
    return [1000 * (ratio if i >= at else 1) for i in range(length)]


def ramp(first: int, last: int, ratio: float, length: int = 200) -> list[float]:
    shares = (min(max((i - first) / (last - first), 0), 1) for i in range(length))
    return [1000 * ratio**share for share in shares]


def result(index: int, *counts: dict[str, Any], **host: Any) -> dict[str, Any]:
    return document(
        workload(run(*counts)),
        start_unix_ns=START_NS + index * DAY_NS,
        tags={"commit": f"c{index}"},
        host={**HOST, **host},
    )


def write(results: Sequence[dict[str, Any]], folder: str = "history") -> str:
    """The files' names are in another order than their times."""
    Path(folder).mkdir(exist_ok=True)
    for index, each in enumerate(results):
        Path(folder, f"{str(index)[::-1]}.json").write_text(json.dumps(each))
    return folder


def of_values(values: Sequence[float], hosts: Sequence[dict[str, Any]] = ()) -> str:
    return write(
        [
            result(index, count("work", value), **(hosts[index] if hosts else {}))
            for index, value in enumerate(values)
        ]
    )


def trend(*args: str) -> Any:
    return json.loads(perfrig("trend", "--json", *args).stdout)
