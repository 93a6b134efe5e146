"""A script of contenders/ in a process of its own, which times a round whenever it is asked."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import kmatch

CONTENDERS = Path(__file__).with_name("contenders")


class Worker(subprocess.Popen[str]):
    """It may use the cores that this process may use when it starts.

    Args:
        code: A folder whose packages it imports in place of the installed ones.
    """

    def __init__(self, script: str, code: Path | None = None) -> None:
        command = [sys.executable, str(CONTENDERS / f"{script}.py")]
        env = os.environ | {"PYTHONPATH": str(code)} if code else None
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env)

    def ask(self, job: dict[str, Any] | None = None) -> dict[str, Any]:
        """The figures of one round of `job`, or of the last job again."""
        assert self.stdout
        print(json.dumps(job), file=self.stdin, flush=True)
        if not (reply := self.stdout.readline()):
            raise kmatch.KmatchError("A case failed; its error is above.")
        return json.loads(reply)
