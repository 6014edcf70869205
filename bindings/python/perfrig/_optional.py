"""The packages that only some calls need."""

import importlib
from typing import Any


def require(package: str) -> Any:
    try:
        return importlib.import_module(package)
    except ImportError as error:
        raise ImportError(f"this needs {package}: pip install {package}", name=package) from error
