"""A connection plugin that runs the first module for real, and gives every later host the same answer at once.

The controller still builds each host's payload and handles each answer, so its cost can be measured at any size.
"""

from __future__ import annotations

import os
from pathlib import Path

from ansible.plugins.connection import local

DOCUMENTATION = """
name: replay
short_description: Answer as the first host did
description: For the benchmark only.
extends_documentation_fragment: [connection_pipelining]
"""


class Connection(local.Connection):
    transport = "replay"

    def exec_command(self, cmd: str, in_data: bytes | None = None, sudoable: bool = True) -> tuple[int, bytes, bytes]:
        answer = Path(os.environ["KUBEHOSTS_ANSWER"])
        if not answer.exists():
            code, output, errors = super().exec_command(cmd, in_data, sudoable)
            if code:
                return code, output, errors
            answer.write_bytes(output)
        return 0, answer.read_bytes(), b""
