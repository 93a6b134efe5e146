"""kmatch-lite's modules, under kmatch's name, so that kmatch needs no copy of it installed.

In a checkout this points to `lite/kmatch_lite`. A wheel has those files here instead.
"""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kmatch_lite import errors as errors
    from kmatch_lite import export as export
    from kmatch_lite import model as model

__path__ = [str(Path(__file__).parents[2] / "lite" / "kmatch_lite")]
