# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""List a cluster's Nodes with the official client, which signs in as kubectl does."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterable, Iterator, Mapping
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

_PAGE = 250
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
        server = harmless(str(client.configuration.host).rpartition("@")[2])
        try:
            nodes = [_slim(node) for node in _pages(kubernetes.client.CoreV1Api(client), query)]
        except kubernetes.client.ApiException as error:
            raise Error(f"The API at {server} refused to list Nodes: {_refusal(error)}.") from None
        except urllib3.exceptions.HTTPError as error:
            cause = harmless(re.sub(r"<[^>]*>:? ?", "", str(getattr(error, "reason", error))), 300)
            raise Error(f"The API at {server} gave no answer: {cause}.") from None
        except (ValueError, KeyError, TypeError, AttributeError):
            raise Error(f"The answer from {server} is no list of Nodes. Check the kubeconfig's server.") from None
    if not nodes:
        advice = "Check label_selector." if query.label_selector else "Check the kubeconfig and its context."
        raise Error(f"The API at {server} lists no Nodes. {advice}")
    return nodes


def patterns_for(names: Iterable[str]) -> list[str]:
    """Return narrow patterns that match these names, and the names of further Nodes that are numbered like them."""
    patterns = set()
    unnumbered: dict[tuple[str, int, str], list[str]] = {}
    for name in {name.lower() for name in names if re.fullmatch(r"[\w-]+(\.[\w-]+)*", name, re.ASCII)}:
        label, dot, domain = name.partition(".")
        # Neither the digit in k8s nor a random suffix such as -x7kq2 is a Node's number.
        if numbered := re.fullmatch(r"((?:.*?[-_])??(?:k[038]s)?[a-z]*)(?<=.)\d+(?:[-_].*)?", label):
            patterns.add(f"{numbered[1]}[0-9]*{dot}{domain}")
        else:
            stem, dash, suffix = label.rpartition("-")
            unnumbered.setdefault((stem + dash, len(suffix), dot + domain), []).append(name)
    for (stem, length, domain), alike in unnumbered.items():
        patterns.update([f"{stem}{'?' * length}{domain}"] if stem and len(alike) > 1 else alike)
    return sorted(patterns)


def _sign_in(query: NodeQuery) -> Any:
    try:
        return kubernetes.config.new_client_from_config(query.kubeconfig, query.context)  # type: ignore[no-untyped-call]
    except Exception:
        # The client's own errors quote the kubeconfig, keys included.
        source = query.kubeconfig or "that KUBECONFIG names, or ~/.kube/config,"
        context = f"has no usable context {query.context}" if query.context else "has no usable current context"
        raise Error(f"The kubeconfig {source} is missing, is malformed, or {context}. Try it with kubectl.") from None


def _pages(api: Any, query: NodeQuery) -> Iterator[Mapping[str, Any]]:
    options: dict[str, object] = {"label_selector": query.label_selector} if query.label_selector else {}
    seen: set[str] = set()
    progress_at = time.monotonic()
    while True:
        # Plain JSON: the client's objects take many times as long to build.
        response = api.list_node(limit=_PAGE, _preload_content=False, _request_timeout=query.timeout, **options)
        page = json.loads(response.data)
        names = {node["metadata"]["name"] for node in page["items"] or ()}
        # With a label selector a page may be empty, so such pages are allowed for as long as one answer may take.
        if not seen.isdisjoint(names) or (not names and time.monotonic() - progress_at > query.timeout):
            raise Error(
                "The API's list of Nodes does not get past one page. If a proxy stands before the API, "
                "have it pass on the query parameter `continue`."
            )
        seen |= names
        progress_at = time.monotonic() if names else progress_at
        yield from page["items"] or ()
        options["_continue"] = page["metadata"].get("continue")
        if not options["_continue"]:
            return


def _slim(node: Mapping[str, Any]) -> ListedNode:
    labels = node["metadata"].get("labels") or {}
    return ListedNode(claim_of(node), {key: value for key, value in labels.items() if _LABEL.fullmatch(key + value)})


def _refusal(error: Any) -> str:
    message = error.reason
    with suppress(ValueError, KeyError, TypeError):
        message = json.loads(error.body)["message"]
    return harmless(f"HTTP {error.status}, {message}" if error.status else str(message), 300).rstrip(".")
