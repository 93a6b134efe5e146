"""Clusters from scored pairs, by average linkage, so that one weak link joins nothing."""

import heapq

import numpy as np

# Large clusters have few of their pairs scored. Each row of the smaller one answers for this many.
_LINKS_PER_ROW = 3


def clusters(
    size: int, rows: np.ndarray, columns: np.ndarray, probabilities: np.ndarray, threshold: float
) -> np.ndarray:
    """Gives each of `size` rows a number that its cluster shares.

    The two clusters whose pairs have the highest mean probability merge, until no mean reaches
    `threshold`. A pair that was not scored counts as zero.
    """
    is_active = np.zeros(size, bool)
    is_active[rows[probabilities >= threshold]] = True
    is_active[columns[probabilities >= threshold]] = True
    kept = is_active[rows] & is_active[columns]
    # For each cluster and each of its neighbours: the sum of the probabilities, and their number.
    links: dict[int, dict[int, tuple[float, int]]] = {}
    queue = []
    for one, other, p in zip(
        *(x[kept].tolist() for x in (rows, columns, probabilities)), strict=True
    ):
        links.setdefault(one, {})[other] = links.setdefault(other, {})[one] = (p, 1)
        if p >= threshold:
            queue.append((-p, one, other))
    members = {row: [row] for row in links}

    def mean(one: int, other: int) -> float:
        (total, count), sizes = links[one][other], (len(members[one]), len(members[other]))
        return total / max(count, min(sizes[0] * sizes[1], _LINKS_PER_ROW * min(sizes)))

    heapq.heapify(queue)
    while queue:
        queued, one, other = heapq.heappop(queue)
        if one not in links or other not in links or (now := mean(one, other)) < threshold:
            continue
        if now != -queued:
            heapq.heappush(queue, (-now, one, other))
            continue
        if len(links[one]) < len(links[other]):
            one, other = other, one
        members[one] += members.pop(other)
        del links[one][other], links[other][one]
        for third, (total, count) in links.pop(other).items():
            del links[third][other]
            had_total, had_count = links[one].get(third, (0.0, 0))
            links[one][third] = links[third][one] = (total + had_total, count + had_count)
            if (now := mean(one, third)) >= threshold:
                heapq.heappush(queue, (-now, one, third))
    numbers = np.arange(size)
    for cluster in members.values():
        numbers[cluster] = min(cluster)
    return numbers
