"""./dev bench [NAME...]: runs the benchmarks, and exits 1 if one breaks or misses a goal."""

import argparse
import importlib
import sys
import traceback
from pathlib import Path

from bench.harness import Skip, scratch_folder

NAMES = sorted(
    path.stem for path in Path(__file__).parent.glob("[!_]*.py") if path.stem != "harness"
)
HEADER = ["benchmark", "what", "figure", "reference", "ratio", "goal", "holds"]


def number(value, unit=""):
    if value is None:
        return ""
    return f"{value:,.0f} {unit}".strip() if abs(value) >= 100 else f"{value:.3g} {unit}".strip()


def cells(name, row):
    goal_unit = row.unit if row.reference is None else ""
    goals = [
        f"{sign} {number(bound, goal_unit)}"
        for sign, bound in ((">=", row.at_least), ("<=", row.at_most))
        if bound is not None
    ]
    return [
        name,
        row.name,
        number(row.figure, row.unit),
        f"{number(row.reference, row.unit)} {row.reference_name}".strip(),
        number(row.ratio),
        ", ".join(goals),
        {None: "", True: "yes", False: "NO"}[row.holds],
    ]


def print_table(lines):
    widths = [max(map(len, column)) for column in zip(*lines)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths)).rstrip())


def main():
    parser = argparse.ArgumentParser(prog="./dev bench")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    names = parser.parse_args().names or NAMES
    for name in set(names) - set(NAMES):
        parser.error(f"there is no benchmark '{name}'; there are {', '.join(NAMES)}")

    lines, notes, is_good = [HEADER], [], True
    for name in names:
        print(f"bench: {name}", file=sys.stderr)
        try:
            module = importlib.import_module(f"bench.{name}")
            with scratch_folder():
                for row in module.rows():
                    lines.append(cells(name, row))
                    is_good &= row.holds is not False
        except Skip as reason:
            notes.append(f"{name}: skipped, since {reason}")
        except Exception:
            traceback.print_exc()
            notes.append(f"{name}: BROKE")
            is_good = False
    print_table(lines)
    for note in notes:
        print(note)
    return 0 if is_good else 1


sys.exit(main())
