"""Services' names on the nodes, as a container runtime needs them for a registry in the cluster."""

import pytest

from tools.lab import workloads
from tools.lab.cluster import SINGLE, SOLO

NAMES = "registry.default.svc registry.default.svc.cluster.local registry.lab.test"


def create_service(name, address):
    SINGLE.kubectl("delete", "service", name, "--ignore-not-found")
    SINGLE.kubectl("create", "service", "clusterip", name, "--tcp=5000", f"--clusterip={address}")


@pytest.fixture
def answers(single, ssh):
    single.variables["etchosts_services"] = [
        {"namespace": "default", "name": "registry", "names": ["registry.lab.test"]}
    ]
    lookup = f"getent hosts {NAMES}"
    return lambda: {line.split()[0] for node in single.nodes for line in ssh(node).check_output(lookup).splitlines()}


def test_a_name_follows_its_service(single, answers):
    for address in ("10.233.0.50", "10.233.0.51"):
        create_service("registry", address)

        assert single.scale().rc == 0
        assert answers() == {address}


def test_with_the_api_down_the_names_stay_and_the_audit_says_what_it_skipped(single, answers):
    create_service("registry", "10.233.0.52")
    single.converge()
    single.add_name()

    with workloads.apiserver_down(SOLO):
        result = single.scale("--skip-tags", "restart")
        audit = single.audit()

    assert (result.rc, result.kinds("error"), audit.rc) == (2, {"api_unavailable"}, 2)
    assert len(result.report["nodes"]["changed"]) == len(single.nodes)
    assert result.findings("services_kept")
    assert answers() == {"10.233.0.52"}
    assert audit.findings("api_unavailable")[0]["nodes"] == ["solo"]
    assert "no apiserver answered" in audit.report["skipped_checks"][0]


def test_a_missing_or_headless_service_is_an_error_before_any_write(single):
    create_service("peers", "None")
    single.variables["etchosts_services"] = [{"namespace": "default", "name": name} for name in ("peers", "typo")]
    single.add_name()
    before = single.state()

    result = single.scale()

    assert result.rc != 0
    headless, missing = (found["detail"] for found in result.findings("invalid_inventory"))
    assert "default/peers" in headless
    assert "headless" in headless
    assert "default/typo" in missing
    assert single.state() == before
