"""Puts kmatch's own code into kmatch-lite's wheel and source archive."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SharedCode(BuildHookInterface):
    """The code lies above this folder in a checkout, and in `code/` in a source archive."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        here = Path(self.root)
        tree = here / "code" if (here / "code").is_dir() else here.parent
        prefix = "code/" if self.target_name == "sdist" else ""
        for package in ("kmatch", "kmatch_lite"):
            build_data["force_include"][str(tree / package)] = prefix + package
