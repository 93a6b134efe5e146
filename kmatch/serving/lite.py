"""kmatch-lite's modules, under kmatch's name, so that kmatch needs no copy of it installed.

In a checkout this points to `lite/kmatch_lite`. A wheel has those files here instead.
"""

from pathlib import Path

__path__ = [str(Path(__file__).parents[2] / "lite" / "kmatch_lite")]
