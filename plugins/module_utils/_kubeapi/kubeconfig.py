# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a kubeconfig without PyYAML. No error from here quotes the file, which holds keys."""

from __future__ import annotations

import base64
import contextlib
import os
import re
from typing import Any

from .._base.errors import Error
from .._base.yaml import parse_yaml

_NODE_USER = b"system:node:"


class NoCredentialsError(Error):
    """With this kubeconfig we would be anonymous, which an apiserver's /readyz does not show."""


class Credentials:
    """A plain class, so that no repr() or traceback can show a key."""

    def __init__(self, server: str, ca: bytes, certificate: bytes = b"", key: bytes = b"", token: str = "") -> None:
        self.server = server
        self.ca = ca
        self.certificate = certificate
        self.key = key
        self.token = token

    def node_name(self) -> str:
        """Return the Node that a kubelet's certificate is for, or nothing."""
        pem = re.search(rb"-----BEGIN CERTIFICATE-----([^-]+)-----", self.certificate)
        der = b""
        with contextlib.suppress(ValueError):
            der = base64.b64decode(pem[1] if pem else b"")
        # The subject comes after the issuer. In DER, the byte before a short string is its length.
        at = der.rfind(_NODE_USER)
        return der[at + len(_NODE_USER) : at + der[at - 1]].decode(errors="replace") if at > 0 else ""


def load(path: str) -> Credentials:
    """Return the credentials of the current context."""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as stream:
            return credentials(stream.read(), os.path.dirname(path))
    except OSError as error:
        what = "it" if error.filename == path else "a file that it names"
        raise Error(f"{what} can't be read ({error.strerror})") from None


def credentials(text: str, folder: str) -> Credentials:
    try:
        config = parse_yaml(text)
        context = _named(config, "context", config.get("current-context"))
        cluster = _named(config, "cluster", context.get("cluster"))
        user = _named(config, "user", context.get("user"))
        credentials = Credentials(
            str(cluster.get("server") or ""),
            _content(cluster, "certificate-authority", folder),
            _content(user, "client-certificate", folder),
            _content(user, "client-key", folder),
            (user.get("token") or _content(user, "tokenFile", folder).decode()).strip(),
        )
    except (AttributeError, TypeError, ValueError, RecursionError):
        raise Error("it is not a kubeconfig in the form that kubectl writes") from None
    if not credentials.ca:
        raise Error("it names no certificate authority")
    if not re.fullmatch(r"[!-~]*", credentials.token):
        raise Error("its token is malformed")
    if not credentials.certificate and not credentials.token:
        plugin = ", and credential plugins are not run" if "exec" in user or "auth-provider" in user else ""
        raise NoCredentialsError(f"it has no client certificate and no token{plugin}")
    return credentials


def _named(config: Any, kind: str, name: object) -> Any:
    """Return the entry of that name, or, if none was asked for, the only one."""
    entries = [entry for entry in config.get(f"{kind}s") or [] if not name or entry.get("name") == name]
    return (entries[0].get(kind) if len(entries) == 1 else None) or {}


def _content(section: Any, key: str, folder: str) -> bytes:
    if section.get(f"{key}-data"):
        return base64.b64decode(section[f"{key}-data"])
    if not section.get(key):
        return b""
    with open(os.path.join(folder, section[key]), "rb") as stream:
        return stream.read()
