# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""List a cluster's Nodes with the official client, which signs in as kubectl does."""

from __future__ import annotations

import json
import re
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from ...module_utils._base.errors import Error
from ...module_utils._hosts.claims import Claim, claim_of, harmless

try:
    import kubernetes
    import urllib3

    HAS_CLIENT = True
except ImportError:
    HAS_CLIENT = False

_NODES_PER_PAGE = 250
# What the API allows in a label. It leaves no room for a template.
_LABEL = re.compile(r"[A-Za-z0-9._/-]*")


class NodeQuery(NamedTuple):
    kubeconfig: str | None
    context: str | None
    label_selector: str | None
    timeout: int


class ListedNode(NamedTuple):
    claim: Claim
    labels: dict[str, str]


def list_nodes(query: NodeQuery) -> list[ListedNode]:
    """Return every Node, or raise Error. A part of the list is never returned."""
    if not HAS_CLIENT:
        raise Error("The Python package kubernetes is missing. Install it beside ansible-core: pip install kubernetes.")
    with _sign_in(query) as client:
        _verify_as_kubectl_does(client)
        # The address may start with a user and a password.
        server = harmless(str(client.configuration.host).rpartition("@")[2])
        try:
            nodes = [_listed_node(node) for node in _all_pages(kubernetes.client.CoreV1Api(client), query)]
        except kubernetes.client.ApiException as error:
            raise Error(f"The API at {server} refused to list Nodes: {_refusal(error)}.") from None
        except urllib3.exceptions.HTTPError as error:
            raise _connection_error(server, error) from None
        except (ValueError, KeyError, TypeError, AttributeError):
            raise Error(f"The answer from {server} is no list of Nodes. Check the kubeconfig's server.") from None
    if not nodes:
        advice = "Check label_selector." if query.label_selector else "Check the kubeconfig and its context."
        raise Error(f"The API at {server} lists no Nodes. {advice}")
    return nodes


def _sign_in(query: NodeQuery) -> Any:
    """Return a client with the kubeconfig's server and credentials."""
    try:
        return kubernetes.config.new_client_from_config(query.kubeconfig, query.context)  # type: ignore[no-untyped-call]
    except Exception:
        # The client's own errors quote the kubeconfig, keys included.
        source = query.kubeconfig or "that KUBECONFIG names, or ~/.kube/config,"
        context = f"has no usable context {query.context}" if query.context else "has no usable current context"
        raise Error(f"The kubeconfig {source} is missing, is malformed, or {context}. Try it with kubectl.") from None


def _verify_as_kubectl_does(client: Any) -> None:
    """Have the client check the chain, the dates and the name, and no more.

    From Python 3.13 on it would also refuse a CA without keyUsage, and before that one which is not a root.
    """
    settings = client.configuration
    if not settings.verify_ssl:
        return
    context = urllib3.util.create_urllib3_context(cert_reqs=ssl.CERT_REQUIRED)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    # urllib3 adds the kubeconfig's CA and client certificate itself.
    if not settings.ssl_ca_cert:
        context.load_default_certs()
    client.rest_client.pool_manager.connection_pool_kw["ssl_context"] = context


def _all_pages(api: Any, query: NodeQuery) -> Iterator[Mapping[str, Any]]:
    """Yield the Nodes of each page in turn. Raise Error if the pages would never end."""
    options: dict[str, object] = {"label_selector": query.label_selector} if query.label_selector else {}
    seen_names: set[str] = set()
    last_progress = time.monotonic()
    while True:
        # Plain JSON: the client's objects take many times as long to build.
        response = api.list_node(
            limit=_NODES_PER_PAGE, _preload_content=False, _request_timeout=query.timeout, **options
        )
        page = json.loads(response.data)
        nodes = page["items"] or ()
        names = {node["metadata"]["name"] for node in nodes}
        if names:
            last_progress = time.monotonic()
        # With a label selector a page may be empty, so such pages are allowed for as long as one answer may take.
        has_stalled = not names and time.monotonic() - last_progress > query.timeout
        if has_stalled or not seen_names.isdisjoint(names):
            raise Error(
                "The API's list of Nodes does not get past one page. If a proxy stands before the API, "
                "have it pass on the query parameter `continue`."
            )
        seen_names |= names
        yield from nodes
        options["_continue"] = page["metadata"].get("continue")
        if not options["_continue"]:
            return


def _listed_node(node: Mapping[str, Any]) -> ListedNode:
    labels = node["metadata"].get("labels") or {}
    return ListedNode(claim_of(node), {key: value for key, value in labels.items() if _LABEL.fullmatch(key + value)})


def _refusal(error: Any) -> str:
    """Return the status and the message of the API's answer."""
    message = error.reason
    with suppress(ValueError, KeyError, TypeError):
        message = json.loads(error.body)["message"]
    return harmless(f"HTTP {error.status}, {message}" if error.status else str(message), 300).rstrip(".")


def _connection_error(server: str, error: Exception) -> Error:
    """Tell a certificate that we don't trust from a server that is not there."""
    reason = getattr(error, "reason", error)
    for wrapped in getattr(reason, "args", ()):
        if isinstance(wrapped, ssl.SSLCertVerificationError):
            fault = harmless(wrapped.verify_message, 300).rstrip(".")
            return Error(
                f"The certificate of the API at {server} is not trusted: {fault}. Try the kubeconfig with kubectl."
            )
    # urllib3 starts its messages with the connection object's address in memory.
    cause = harmless(re.sub(r"<[^>]*>:? ?", "", str(reason)), 300)
    return Error(f"The API at {server} gave no answer: {cause}.")
