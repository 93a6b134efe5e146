"""Axes for the pages' SVG charts."""

import dataclasses
import math
from collections.abc import Iterable


@dataclasses.dataclass(frozen=True)
class Axis:
    """Round ticks, and the pixels at which the first and last are drawn."""

    ticks: list[float]
    start: float
    end: float

    @classmethod
    def covering(cls, values: Iterable[float], start: float, end: float) -> "Axis":
        """An axis of about five steps that holds all the values."""
        values = list(values)
        low, high = min(values), max(values)
        rough = max(high - low, abs(high) / 100, 1e-3) / 5
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * size for size in (1, 2, 5, 10) if power * size >= rough * 0.999)
        first = math.floor(low / step + 1e-9)
        last = max(math.ceil(high / step - 1e-9), first + 1)
        return cls([round(step * i, 10) for i in range(first, last + 1)], start, end)

    def at(self, value: float) -> float:
        """The value's pixel."""
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)


class LogAxis(Axis):
    """An axis whose ticks are powers of ten."""

    @classmethod
    def covering(cls, values: Iterable[float], start: float, end: float) -> "LogAxis":
        powers = list(map(math.log10, values))
        first = math.floor(min(powers))
        last = max(math.ceil(max(powers)), first + 1)
        return cls([10.0**power for power in range(first, last + 1)], start, end)

    def at(self, value: float) -> float:
        share = math.log(value / self.ticks[0], self.ticks[-1] / self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)
