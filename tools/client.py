"""Scores pairs on TF Serving or `kmatch serve`, over REST. Needs only the standard library.

    python tools/client.py mine "A dog runs." "An animal moves."
    python tools/client.py mine < pairs.jsonl

Each line read is {"text1": ..., "text2": ...}. Each line written is what `kmatch predict --json`
writes: {"label": ..., "probabilities": {name: p}, "truncated": ...}. If KMATCH_API_KEY is set, it
is sent as the server's key.
"""

import argparse
import contextlib
import http.client
import itertools
import json
import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote, urlsplit

# With batching on, the server refuses a request larger than batching.config's max_batch_size.
REQUEST_PAIRS = 256


class ClientError(Exception):
    """A failure that the message alone explains."""


class Client:
    """One model on one server. With no `version`, the server picks its newest."""

    def __init__(
        self, url: str, model: str, version: int | None = None, timeout: float = 60
    ) -> None:
        self.url, self.timeout = url, timeout
        self._address = urlsplit(url)
        if self._address.scheme not in ("http", "https") or not self._address.hostname:
            raise ClientError(f"{url} is not a server's address, such as http://localhost:8501.")
        versioned = quote(model, safe="") + ("" if version is None else f"/versions/{version}")
        self._path = f"{self._address.path.rstrip('/')}/v1/models/{versioned}:predict"

    def labels(self) -> list[str]:
        """The classes, in the order of the probabilities' columns."""
        # The server leaves out the name of a signature's only output.
        return self._post("label_names", {"text": [""]})[0]

    def predict(self, pairs: Iterable[tuple[str, str]]) -> Iterator[dict[str, Any]]:
        """Yields an answer for each pair, in order."""
        labels, pairs = self.labels(), iter(pairs)
        while chunk := list(itertools.islice(pairs, REQUEST_PAIRS)):
            inputs = {"text1": [pair[0] for pair in chunk], "text2": [pair[1] for pair in chunk]}
            outputs = self._post("serving_default", inputs)
            columns = (outputs[name] for name in ("label", "probabilities", "truncated"))
            for label, row, truncated in zip(*columns, strict=True):
                probabilities = dict(zip(labels, row, strict=True))
                yield {"label": label, "probabilities": probabilities, "truncated": truncated}

    def _post(self, signature: str, inputs: dict[str, list[str]]) -> Any:
        body = json.dumps({"signature_name": signature, "inputs": inputs})
        headers = {"Content-Type": "application/json"}
        if key := os.environ.get("KMATCH_API_KEY", "").strip():
            headers["Authorization"] = f"Bearer {key}"
        secure = self._address.scheme == "https"
        # Unlike urllib, this sends the texts to no proxy and follows no redirect.
        connect = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        try:
            with contextlib.closing(connect(self._address.netloc, timeout=self.timeout)) as server:
                server.request("POST", self._path, body, headers)
                response = server.getresponse()
                content = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise ClientError(
                f"No answer from {self.url} ({error!r}). Is the server up, with REST on that port?"
            ) from None
        try:
            answer = json.loads(content)
            if response.status == http.client.OK:
                return answer["outputs"]
            cause = answer["error"]
        except (ValueError, KeyError, TypeError):
            cause = "this is not how TF Serving answers"
        raise ClientError(f"{self.url} answered with status {response.status}: {cause!r}")


def read_pairs(lines: Iterable[bytes]) -> Iterator[tuple[str, str]]:
    """The pairs in JSON Lines."""
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except ValueError:
            record = None
        match record:
            case {"text1": str(text1), "text2": str(text2)}:
                yield text1, text2
            case _:
                raise ClientError(f'Line {number} is not like {{"text1": "...", "text2": "..."}}.')


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", help="the model's name on the server")
    parser.add_argument("texts", nargs="*", metavar="TEXT", help="two texts, or none to read lines")
    parser.add_argument("--url", default="http://localhost:8501", help="default: %(default)s")
    parser.add_argument("--version", type=int, help="default: the newest")
    options = parser.parse_intermixed_args(arguments)
    if len(options.texts) not in (0, 2):
        parser.error("give two texts, each in quotes, or none")
    pairs = [tuple(options.texts)] if options.texts else read_pairs(sys.stdin.buffer)
    try:
        for answer in Client(options.url, options.model, options.version).predict(pairs):
            print(json.dumps(answer))
    except ClientError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
