"""Gives clusters the ids that they had in an earlier result."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from kmatch.data.previous import ABSENT, Previous

_LISTED = 4


@dataclasses.dataclass(frozen=True)
class ClusterChanges:
    """What became of an earlier result's clusters.

    Attributes:
        kept: How many of its ids are still in use.
        added: The ids of the clusters that have none of its rows.
        removed: Its ids whose rows are all gone.
        merged: For each cluster that has rows of several earlier ones, their ids.
        split: For each earlier cluster whose rows are now in several, their ids.
    """

    kept: int
    added: list[int]
    removed: list[int]
    merged: dict[int, list[int]]
    split: dict[int, list[int]]

    def lines(self) -> list[str]:
        """In words, with the first few ids of each kind."""
        kinds = {
            "Added": list(map(str, self.added)),
            "Removed": list(map(str, self.removed)),
            "Merged": [f"{_listed(old)} into {new}" for new, old in self.merged.items()],
            "Split": [f"{old} into {_listed(new)}" for old, new in self.split.items()],
        }
        found = [f"Clusters that keep their id: {self.kept:,}."]
        for kind, cases in kinds.items():
            if cases:
                found.append(f"{kind}: {len(cases):,} ({_listed(cases, '; ')}).")
        return found


def lasting_ids(clusters: np.ndarray, previous: Previous) -> tuple[np.ndarray, ClusterChanges]:
    """Each row's cluster id. Of a merge or a split, the part with most earlier rows keeps the id.

    Between equal parts, the lower id wins, and then the part that came first in the earlier result.
    New ids count on from its highest.
    """
    is_known = (previous.rows != ABSENT) & (previous.clusters != ABSENT)
    old, new = previous.clusters[is_known].tolist(), clusters[previous.rows[is_known]].tolist()
    overlaps = Counter(zip(old, new, strict=True))

    ids: dict[int, int] = {}
    kept: set[int] = set()
    for old_id, cluster in sorted(overlaps, key=lambda both: (-overlaps[both], both[0])):
        if cluster not in ids and old_id not in kept:
            ids[cluster] = old_id
            kept.add(old_id)
    unnamed = [cluster for cluster in dict.fromkeys(clusters.tolist()) if cluster not in ids]
    first_free = max(int(previous.clusters.max()), 0) + 1
    ids |= {cluster: number for number, cluster in enumerate(unnamed, first_free)}

    sources, parts = defaultdict(list), defaultdict(list)
    for old_id, cluster in overlaps:
        sources[ids[cluster]].append(old_id)
        parts[old_id].append(ids[cluster])
    changes = ClusterChanges(
        kept=len(kept),
        added=sorted(set(ids.values()) - set(sources)),
        removed=sorted(set(previous.clusters.tolist()) - set(parts) - {ABSENT}),
        merged=_with_several(sources),
        split=_with_several(parts),
    )
    return np.array([ids[cluster] for cluster in clusters.tolist()]), changes


def _listed(items: Sequence[object], joint: str = " + ") -> str:
    return joint.join([*map(str, items[:_LISTED]), *["..."] * (len(items) > _LISTED)])


def _with_several(lists: dict[int, list[int]]) -> dict[int, list[int]]:
    return {key: sorted(lists[key]) for key in sorted(lists) if len(lists[key]) > 1}
