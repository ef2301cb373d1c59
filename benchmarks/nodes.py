"""Make this machine look like several nodes of a cluster. Needs root."""

import ctypes
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.tally import wait_until

_CLONE_NEWNET = 0x40000000
_ENTER = """
hostname "$1" && mount --bind "$2" /etc/hosts || exit
[ -z "$3" ] || mount --bind "$3" "$4" || exit
shift 4
exec "$@"
"""


@contextmanager
def only_loopback() -> Iterator[None]:
    """Give this thread, and all that it starts, a network of its own, since launchers listen on every address."""
    libc = ctypes.CDLL(None, use_errno=True)
    with Path("/proc/thread-self/ns/net").open() as outer:
        if libc.unshare(_CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), "a network namespace could not be made")
        try:
            # Name look-ups fail while 127.0.0.1 is the only address.
            subprocess.run(["ip", "-batch", "-"], input=b"link set lo up\naddr add 127.0.0.2/8 dev lo\n", check=True)
            yield
        finally:
            libc.setns(outer.fileno(), _CLONE_NEWNET)


def on_node(name: str, scratch: Path, view: Path | None = None, shared: Path | None = None) -> list[str]:
    """Words to put before a command, which then has the host name `name`, and finds `view` in place of `shared`."""
    hosts = scratch / f"{name}.hosts"
    hosts.write_text(f"127.0.0.1 localhost\n127.0.0.1 {name}\n{Path('/etc/hosts').read_text()}")
    return ["unshare", "--uts", "--mount", "sh", "-c", _ENTER, "sh", name, *map(str, (hosts, view or "", shared or ""))]


@contextmanager
def node_with_local_locks(name: str, scratch: Path, shared: Path) -> Iterator[list[str]]:
    """As `on_node`, for a node that sees `shared` as it would a cluster's file system at its worst.

    Through a FUSE mount of its own, its locks hold only among its own processes, as on GPFS or BeeGFS, and it remembers
    for a minute that a name was not found, as NFS does.
    """
    view = scratch / f"{name}.view"
    view.mkdir()
    with subprocess.Popen(["bindfs", "-f", "-o", "negative_timeout=60,attr_timeout=0", shared, view]) as mount:
        try:
            wait_until(view.is_mount, 30)
            yield on_node(name, scratch, view, shared)
        finally:
            subprocess.run(["umount", "--lazy", view], check=False)
            mount.kill()
