"""Importing packages that only some features need."""

from functools import cache
from importlib import import_module
from types import ModuleType


def require(module: str, package: str, purpose: str) -> ModuleType:
    """Import `module`, or say which package to install."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(f"{purpose} needs {package}: pip install {package}") from error


@cache
def if_installed(module: str) -> ModuleType | None:
    """Import `module`, or return None."""
    try:
        return import_module(module)
    except ImportError:
        return None
