"""Delays the frames on some nodes' links, in both directions, without the kernel's netem.

A node's link leaves the cluster's bridge for one of its own, and a process copies frames between a
tap device on each. It must run as root on the cluster's login node."""
import collections
import contextlib
import fcntl
import multiprocessing
import os
import select
import struct
import subprocess
import time
from collections.abc import Iterator

TUNSETIFF, IFF_TAP, IFF_NO_PI = 0x400454CA, 0x0002, 0x1000


def ip(*commands: str) -> None:
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def open_tap(name: str) -> int:
    tap = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TAP | IFF_NO_PI))
    return tap


def relay(other_end: dict[int, int], seconds: float) -> None:
    frames: collections.deque[tuple[float, int, bytes]] = collections.deque()
    # A relay that waits for a CPU adds delay of its own.
    with contextlib.suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
    while True:
        wait = max(frames[0][0] - time.monotonic(), 0) if frames else None
        for tap in select.select(list(other_end), [], [], wait)[0]:
            frames.append((time.monotonic() + seconds, other_end[tap], os.read(tap, 65536)))
        while frames and frames[0][0] <= time.monotonic():
            os.write(*frames.popleft()[1:])


@contextlib.contextmanager
def delayed(nodes: int, seconds: float) -> Iterator[None]:
    other_end: dict[int, int] = {}
    for n in range(1, nodes + 1):
        near, far = open_tap(f"near{n}"), open_tap(f"far{n}")
        other_end |= {near: far, far: near}
        ip(f"link add name own{n} up type bridge mcast_snooping 0", f"link set v{n} master own{n}",
           f"link set near{n} master own{n} up", f"link set far{n} master br0 up")
    copier = multiprocessing.get_context("fork").Process(target=relay, args=(other_end, seconds))
    copier.start()
    try:
        yield
    finally:
        copier.kill()
        copier.join()
        for tap in other_end:
            os.close(tap)
        for n in range(1, nodes + 1):
            ip(f"link set v{n} master br0", f"link delete own{n}")
