import os

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._system import mounts
from ansible_collections.kubehosts.cluster.plugins.module_utils._system.processes import pod_uid
from hypothesis import given, settings
from hypothesis import strategies as st

quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)
UID = "0b1f3c52-7a90-4c1e-9d55-3e8a6f2b7c10"
HASH = "aee34d94416e9e0003527d69d979d501"

paths = st.lists(st.binary(min_size=1).filter(lambda name: b"/" not in name and b"\0" not in name), min_size=1).map(
    lambda names: b"/" + b"/".join(names)
)


def escaped(path):
    return b"".join(b"\\%03o" % byte if byte in b" \t\n\\" else bytes([byte]) for byte in path)


@quick
@given(paths, paths, st.booleans(), st.booleans())
def test_any_path_survives_mountinfo(root, point, deleted, writable):
    line = b"7 1 8:2 %s%s %s %s,relatime shared:1 - ext4 /dev/sda2 rw\n" % (
        escaped(root),
        b"//deleted" if deleted else b"",
        escaped(point),
        b"rw" if writable else b"ro",
    )

    assert mounts.parse(line) == [mounts.Mount(7, "8:2", os.fsdecode(root), os.fsdecode(point), writable)]


@quick
@given(st.lists(st.sampled_from([b"1", b" ", b"\n", b"\\777", b"\\04", b"/", b"\xff", b"rw"]), max_size=60))
def test_no_text_crashes_the_mountinfo_parser(pieces):
    assert all(mount.id > 0 for mount in mounts.parse(b"".join(pieces)))


def test_a_pods_mount_is_translated_through_the_nodes_mounts():
    table = [
        mounts.Mount(1, "8:1", "/", "/", True),
        mounts.Mount(2, "8:2", "/", "/data", True),
        mounts.Mount(3, "8:2", "/kubelet", "/var/lib/kubelet", True),
        mounts.Mount(4, "8:2", "/kube", "/elsewhere", True),
    ]
    copy = mounts.Mount(9, "8:2", "/kubelet/pods/x/etc-hosts", "/etc/hosts", False)

    assert list(mounts.paths_to(copy, table)) == ["/data/kubelet/pods/x/etc-hosts", "/var/lib/kubelet/pods/x/etc-hosts"]


def test_no_link_is_followed_beneath_a_root(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "real/hosts").touch()
    (tmp_path / "real/link").symlink_to("hosts")
    (tmp_path / "etc").symlink_to("real")

    with pytest.raises(NotADirectoryError):
        mounts.open_beneath(str(tmp_path), "/etc/hosts")
    fd = mounts.open_beneath(str(tmp_path), "/real/link")
    assert os.path.samestat(os.fstat(fd), os.lstat(tmp_path / "real/link"))
    os.close(fd)


@pytest.mark.parametrize(
    ("cgroup", "uid"),
    [
        (f"0::/kubepods.slice/kubepods-pod{UID.replace('-', '_')}.slice/cri-containerd-1.scope", UID),
        (f"0::/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-besteffort-pod{HASH}.slice/crio-1.scope", HASH),
        (f"4:memory:/kubepods/burstable/pod{UID}/{'f' * 64}", UID),
        (f"1:cpu:/system.slice/containerd.service/kubepods-burstable-pod{HASH}.slice:cri-containerd:1", HASH),
        (f"0::/machine.slice/libpod-{HASH}.scope", None),
        ("0::/system.slice/kubelet.service", None),
    ],
)
def test_a_cgroup_names_its_pod(cgroup, uid):
    assert pod_uid(f"{cgroup}\n".encode()) == uid
