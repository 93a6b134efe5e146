"""How `kmatch serve` listens, and whom it answers."""

import dataclasses
import ipaddress
import math

from kmatch.errors import InputError, positive

KEY_VARIABLE = "KMATCH_API_KEY"

_SHORTEST_KEY = 16


@dataclasses.dataclass(frozen=True)
class ServerSettings:
    """The options of `kmatch.serve`, and the key from the environment."""

    host: str = "127.0.0.1"
    port: int = 8501  # As TF Serving's.
    workers: int = 1
    max_body_bytes: int = 4_000_000
    timeout: float = 30
    api_key: str | None = dataclasses.field(default=None, repr=False)

    def __post_init__(self) -> None:
        positive("--workers", self.workers)
        positive("--max-body-bytes", self.max_body_bytes)
        if not 0 < self.timeout < math.inf:
            raise InputError(f"--timeout takes a number of seconds above 0, not {self.timeout}.")
        key = self.api_key
        advice = "such as the output of `openssl rand -hex 24`"
        if key is None and not _is_loopback(self.host):
            raise InputError(
                f'Other machines could reach "{self.host}", so it needs an API key. Set '
                f"{KEY_VARIABLE} to a secret, {advice}."
            )
        if key and not (len(key) >= _SHORTEST_KEY and all("!" <= each <= "~" for each in key)):
            raise InputError(
                f"{KEY_VARIABLE} must be {_SHORTEST_KEY} or more ASCII characters with no spaces, "
                f"{advice}."
            )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
