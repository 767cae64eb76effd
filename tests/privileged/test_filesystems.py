"""hosts_block on real mounts and real faults.

Needs root, a temporary folder on a disk, and Debian's acl, bindfs, e2fsprogs, iproute2 and strace.
"""

import os
import subprocess
import sys

import pytest

from tests.support.hosts_files import BASE, hosts_block, litter, marked, put, start_hosts_block
from tests.support.namespaces import namespace
from tools import run_module
from tools.stress.harness import piped

N1 = "10.0.0.1 n1\n"
WRITTEN = BASE + marked(N1.encode())
LARGE = "".join(f"10.0.{number // 250}.{number % 250} n{number}.example.test\n" for number in range(2000))
# Root, but bound by file modes like anyone else.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override,-fowner,-chown,-lease", "--inh-caps=-all"]


@pytest.fixture
def space():
    with namespace() as made:
        yield made


@pytest.fixture
def hosts(tmp_path):
    return put(tmp_path / "etc/hosts")


@pytest.fixture
def mount_point(space, hosts, tmp_path):
    path = put(tmp_path / "container/hosts", b"")
    space.sh('mount --bind "$1" "$2"', hosts, path)
    return path


def assert_refused(result, cause, path):
    assert result["failed"]
    assert cause in result["msg"]
    assert (path.read_bytes(), litter(path)) == (BASE, [])


def test_bind_mount_sees_the_change_and_attributes_survive(space, hosts, mount_point):
    os.chown(hosts, 12, 34)
    os.setxattr(hosts, "user.note", b"kept")
    subprocess.run(["setfacl", "-m", "u:56:rw", hosts], check=True)

    def attributes():
        status = hosts.stat()
        return status.st_uid, status.st_gid, status.st_mode, {n: os.getxattr(hosts, n) for n in os.listxattr(hosts)}

    before = attributes()
    assert hosts_block(hosts, space.enter, block=N1)["write_method"] == "exchange"
    assert (space.inside(mount_point).read_bytes(), attributes()) == (WRITTEN, before)
    space.sh('mount --bind "$1" "$1"', mount_point)


def test_mount_point_is_written_in_place(space, hosts, mount_point):
    result = hosts_block(mount_point, space.enter, block=N1)
    assert result["write_method"] == "in_place"
    assert "mount point" in result["warnings"][0]
    assert (hosts.read_bytes(), litter(mount_point)) == (WRITTEN, [])


@pytest.mark.parametrize("method", ["exchange", "in_place"])
@pytest.mark.parametrize(("old", "new"), [(N1, LARGE), (LARGE, N1)], ids=["grows", "shrinks"])
def test_what_a_reader_has_left_in_a_pipe_stays_whole(space, hosts, mount_point, method, old, new):
    before = put(hosts, marked(old.encode()) + BASE).read_bytes()
    with piped(hosts) as pipe:
        result = hosts_block(hosts if method == "exchange" else mount_point, space.enter, block=new)
        assert (result["write_method"], pipe.read()) == (method, before)
    assert hosts.read_bytes() == marked(new.encode()) + BASE


def test_writable_mount_in_a_read_only_folder(space, hosts, tmp_path):
    path = put(tmp_path / "container/hosts", b"")
    space.sh('mount --bind -o ro "$1" "$1"; mount --bind "$2" "$3"', path.parent, hosts, path)
    assert hosts_block(path, space.enter, block=N1)["write_method"] == "in_place"
    assert hosts.read_bytes() == WRITTEN


@pytest.mark.parametrize("old", [LARGE, ""], ids=["shrinks", "grows"])
def test_kill_within_an_in_place_write_is_mended(space, hosts, mount_point, old):
    put(hosts, BASE + marked(old.encode()))
    strace = ["strace", "-o", os.devnull, "-e", "inject=ftruncate:signal=KILL"]
    start_hosts_block(mount_point, [*space.enter, *strace], block=N1).communicate()
    assert hosts.read_bytes().startswith(WRITTEN + b"\n")
    assert hosts_block(mount_point, space.enter, block=N1)["msg"] == "Interrupted write repaired"
    assert (hosts.read_bytes(), litter(mount_point)) == (WRITTEN, [])


def test_file_from_the_lower_layer_of_an_overlay(space, hosts, tmp_path):
    script = 'cd "$1"; mkdir rw; mount -t tmpfs rw rw; mkdir rw/upper rw/work'
    space.sh(f"{script}; mount -t overlay o -o lowerdir=etc,upperdir=rw/upper,workdir=rw/work etc", tmp_path)
    assert hosts_block(hosts, space.enter, block=N1)["write_method"] == "exchange"
    assert space.inside(hosts).read_bytes() == WRITTEN


@pytest.mark.parametrize(("links", "method"), [(1, "rename"), (2, "in_place")])
def test_filesystem_without_exchange(space, hosts, tmp_path, links, method):
    hosts.chmod(0o640)
    if links == 2:
        (tmp_path / "link").hardlink_to(hosts)
    (tmp_path / "fuse").mkdir()
    space.sh('bindfs "$1" "$2"', hosts.parent, tmp_path / "fuse")
    try:
        result = hosts_block(tmp_path / "fuse/hosts", space.enter, block=N1)
    finally:
        space.sh('umount "$1"', tmp_path / "fuse")
    assert result["write_method"] == method
    assert (hosts.read_bytes(), hosts.stat().st_mode & 0o777, hosts.stat().st_nlink) == (WRITTEN, 0o640, links)
    assert litter(hosts) == []


def test_file_on_which_no_lease_is_granted(hosts):
    os.chown(hosts, 12, 34)
    hosts.chmod(0o666)
    result = hosts_block(hosts, UNPRIVILEGED, block=N1)
    assert "no lease" in result["warnings"][0]
    assert (result["write_method"], hosts.read_bytes(), hosts.stat().st_uid) == ("exchange_unleased", WRITTEN, 12)


def test_idle_writer_is_outwaited(hosts):
    with hosts.open("ab") as idle:
        assert hosts_block(hosts, block=N1)["write_method"] == "exchange_unleased"
        idle.write(b"10.0.0.2 later\n")
    assert hosts.read_bytes() == WRITTEN + b"10.0.0.2 later\n"


# No room for the backup, for the stand-in, and for the original to grow.
@pytest.mark.parametrize("share_of_block", [0, 0.5, 1.5])
def test_full_disk(space, hosts, share_of_block):
    page = os.sysconf("SC_PAGE_SIZE")
    space.sh(f'mount -t tmpfs -o size={page + int(share_of_block * len(LARGE))} small "$1"', hosts.parent)
    path = put(space.inside(hosts))
    assert_refused(hosts_block(hosts, space.enter, block=LARGE, backup=True), "No space left", path)


def test_full_disk_behind_a_mount_point(space, hosts, tmp_path):
    space.sh('mount -t tmpfs -o size=1 small "$1"', hosts.parent)
    put(space.inside(hosts))
    path = put(tmp_path / "container/hosts", b"")
    space.sh('mount --bind "$1" "$2"', hosts, path)
    assert_refused(hosts_block(path, space.enter, block=LARGE), "No space left", space.inside(path))


def test_read_only_filesystem_matters_only_for_a_change(space, hosts):
    space.sh('mount --bind -o ro "$1" "$1"', hosts.parent)
    assert_refused(hosts_block(hosts, space.enter, block=N1), "Read-only file system", hosts)
    assert "failed" not in hosts_block(hosts, space.enter, state="absent")


@pytest.mark.parametrize("flag", ["i", "a"])
def test_immutable_or_append_only_file(hosts, flag):
    subprocess.run(["chattr", f"+{flag}", hosts], check=True)
    try:
        assert_refused(hosts_block(hosts, block=N1), "chattr", hosts)
    finally:
        subprocess.run(["chattr", f"-{flag}", hosts], check=True)


def test_no_permission(hosts):
    os.chown(hosts, 12, 34)
    assert_refused(hosts_block(hosts, UNPRIVILEGED, block=N1), "become: true", hosts)


def test_kills_with_a_real_bind_mount():
    command = [sys.executable, "-m", "tools.stress", "--scale=0.04", "--only=SIGKILL", "--view=mount"]
    done = subprocess.run(command, cwd=run_module.COLLECTIONS.parent, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
