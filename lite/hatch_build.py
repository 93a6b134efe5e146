"""Puts kmatch's own code into kmatch-lite's wheel and source archive."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SharedCode(BuildHookInterface):
    """The code lies above this folder in a checkout, and inside it in a source archive."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        here = Path(self.root)
        tree = here if (here / "PKG-INFO").exists() else here.parent
        for package in ("kmatch", "kmatch_lite"):
            build_data["force_include"][str(tree / package)] = package
