"""Writes the keys in docs/reference/job-files.md, and docs/perfrig-job.5, from the table of keys.

After changing either the table or the page, build the tests and run this file.
"""

import re
import subprocess

import rig

PAGE = rig.SOURCE / "docs/reference/job-files.md"
MANUAL = rig.SOURCE / "docs" / "perfrig-job.5"
MARK = "-->\n"
HEADING = "\n### [{}]\n\n{}\n\n| Key | Value | Meaning |\n|---|---|---|\n"


def key_row(name, form, is_list, is_required, rival, default, text):
    value = ", ".join(f"`{choice}`" for choice in re.split("[|/]", form))
    if is_required:
        text += f" Either it or `{rival}` is required." if rival else " Required."
    elif rival:
        text += f" Not with `{rival}`."
    if default:
        text += f" Default: `{default}`."
    return f"| `{name}` | {'list of ' if is_list else ''}{value} | {text} |\n"


def page():
    text = PAGE.read_text().partition(MARK)[0] + MARK
    for line in subprocess.check_output([rig.program("job-keys")], text=True).splitlines():
        what, *columns = line.split("\t")
        if what == "kind":
            text += HEADING.format(*columns)
        else:
            text += key_row(*columns)
    return text


def escaped(text):
    for plain, roff in (("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("~", r"\(ti")):
        text = text.replace(plain, roff)
    return "\\&" + text if text.startswith(".") else text


def inline(text):
    text = re.sub(r"\[([^][]+)\]\([\w./#-]+\)", r"\1", text)  # a link keeps only its words
    return re.sub("`(.*?)`", r"\\fB\1\\fR", escaped(text.strip()))


def table(lines):
    for line in lines[2:]:
        cells = [cell.replace("\\|", "|").strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
        yield from (".TP 7", inline(" = ".join(cells[:-1])), inline(cells[-1]))


def block(text):
    lines = text.splitlines()
    if text.startswith("```"):
        return [".PP", ".RS 4", ".EX", *map(escaped, lines[1:-1]), ".EE", ".RE"]
    if text.startswith("#"):
        marks, title = text.split(" ", 1)
        return [(".SH DESCRIPTION", f".SH {title.upper()}", f".SS {title}")[len(marks) - 1]]
    if text.startswith("|"):
        return table(lines)
    if text.startswith("- "):
        return [f".IP \\(bu 2\n{inline(line[2:])}" if line[0] == "-" else inline(line)
                for line in lines]
    return [] if text.startswith("<!--") else [".PP", *map(inline, lines)]


def manual():
    lines = [
        '.\\" Generated from job-files.md by tests/job_reference.py.',
        '.TH PERFRIG-JOB 5 "" perfrig "File Formats"',
        ".nr HY 0",
        ".nh",
        ".ad l",
        ".SH NAME",
        r"perfrig-job \- job files for perfrig",
    ]
    for text in re.findall(r"```.*?```|\S.*?(?=\n\n|\n\Z)", page(), re.DOTALL):
        lines += block(text)
    return "\n".join([*lines, ".SH SEE ALSO", ".BR perfrig (1)", ""])


if __name__ == "__main__":
    PAGE.write_text(page())
    MANUAL.write_text(manual())
