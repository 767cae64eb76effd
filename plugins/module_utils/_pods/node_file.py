# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The node's own hosts file, as the yardstick for what pods and processes see."""

from __future__ import annotations

import os

from .._base.errors import Error
from .._safefile.lease import read_finished

PATH = "/etc/hosts"


class NodeFile:
    """`expect` is the mapping digest that the file would have, had a dry run written it."""

    def __init__(self, expect: str | None = None) -> None:
        self.expect = expect
        self._digests: dict[bytes, str] = {}
        try:
            # Half of someone else's write must never be handed on to pods.
            self.content = read_finished(PATH, timeout=10)
            self.stat = os.stat(PATH)
        except (OSError, Error) as error:
            raise Error(f"Could not read {PATH}: {error}.") from None

    def matches(self, content: bytes) -> bool:
        """Whether `content` maps the same names to the same addresses."""
        if self.expect:
            return self._digest(content) == self.expect
        return content == self.content or self._digest(content) == self._digest(self.content)

    def _digest(self, content: bytes) -> str:
        from .._hosts.syntax import mapping_digest

        if content not in self._digests:
            self._digests[content] = mapping_digest(content)
        return self._digests[content]
