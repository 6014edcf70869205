#!/usr/bin/python3
"""abi_kept.py OLD.abi NEW.abi: names what a release offered that is now changed or gone.

abidiff can be told to overlook members added at a struct's end, but then overlooks every other
change to that struct. So this compares each function, member and enumerator by itself.
"""

import sys
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element


class Description:
    def __init__(self, path: str) -> None:
        self.root = ElementTree.parse(path).getroot()
        self.types = {node.get("id"): node for node in self.root.iter()}

    def type_of(self, node: Element) -> str:
        """Spells out the type that a node refers to, down to the named types."""
        if node.get("is-variadic"):
            return "..."
        used = self.types[node.attrib["type-id"]]
        if used.tag == "function-type":
            return self.signature(used)
        if used.tag == "pointer-type-def":
            return f"{self.type_of(used)} *"
        if used.tag == "array-type-def":
            return f"{self.type_of(used)}[{used[0].get('length')}]"
        if used.get("is-anonymous"):
            return "{}"
        return used.get("name") or f"const {self.type_of(used)}"

    def signature(self, function: Element) -> str:
        *parameters, result = map(self.type_of, function)
        return f"{result} ({', '.join(parameters)})"

    def members(self, name: str, struct: Element) -> Iterator[str]:
        for member in struct.findall("data-member"):
            variable, bits = member[0], member.get("layout-offset-in-bits", "0")
            path, used = f"{name}.{variable.get('name')}", self.types[variable.get("type-id")]
            # Reserved members are there to be given a use.
            if "reserved" not in path:
                yield f"{path}: {self.type_of(variable)} at bit {bits}"
            if used.get("is-anonymous"):
                yield from self.members(path, used)

    def offers(self) -> Iterator[str]:
        for node in self.root.iter():
            if symbol := node.get("elf-symbol-id"):
                yield f"{symbol}: {self.signature(node)}" if node.tag == "function-decl" else symbol
            elif node.tag == "enumerator":
                yield f"{node.get('name')} = {node.get('value')}"
            elif node.tag == "class-decl" and node.attrib["name"].startswith("perfrig_"):
                yield from self.members(node.attrib["name"], node)


if __name__ == "__main__":
    old, new = (set(Description(path).offers()) for path in sys.argv[1:])
    sys.stdout.writelines(f"Changed or removed: {offer}\n" for offer in sorted(old - new))
    sys.exit(bool(old - new))
