"""Services' names on the nodes, as a container runtime needs them for a registry in the cluster."""

import pytest

from tools.lab import cluster, workloads

NAMES = "registry.default.svc registry.default.svc.cluster.local registry.lab.test"


def create_service(name, address):
    cluster.kubectl("delete", "service", name, "--ignore-not-found")
    cluster.kubectl("create", "service", "clusterip", name, "--tcp=5000", f"--clusterip={address}")


@pytest.fixture
def answers(admin, ssh):
    admin.variables["etchosts_services"] = [
        {"namespace": "default", "name": "registry", "names": ["registry.lab.test"]}
    ]
    lookup = f"getent hosts {NAMES}"
    return lambda: {line.split()[0] for node in admin.nodes for line in ssh(node).check_output(lookup).splitlines()}


def test_a_name_follows_its_service(admin, answers):
    for address in ("10.233.0.50", "10.233.0.51"):
        create_service("registry", address)

        assert admin.scale().rc == 0
        assert answers() == {address}


def test_with_the_api_down_the_names_stay_and_the_audit_says_what_it_skipped(admin, answers):
    create_service("registry", "10.233.0.52")
    admin.converge()
    admin.add_name()

    with workloads.apiserver_down(cluster.CP1):
        result = admin.scale("--skip-tags", "restart")
        audit = admin.audit()

    assert result.rc == 0
    assert len(result.report["nodes"]["changed"]) == len(admin.nodes)
    assert result.findings("services_kept")
    assert answers() == {"10.233.0.52"}
    assert audit.findings("api_unavailable")[0]["nodes"] == ["cp1"]
    assert "no apiserver answered" in audit.report["skipped_checks"][0]


def test_a_missing_or_headless_service_is_an_error_before_any_write(admin):
    create_service("peers", "None")
    admin.variables["etchosts_services"] = [{"namespace": "default", "name": name} for name in ("peers", "typo")]
    admin.add_name()
    before = admin.state()

    result = admin.scale()

    assert result.rc != 0
    headless, missing = (found["detail"] for found in result.findings("invalid_inventory"))
    assert "default/peers" in headless
    assert "headless" in headless
    assert "default/typo" in missing
    assert admin.state() == before
