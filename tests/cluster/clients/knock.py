"""knock.py idle|junk COUNT ADDRESS...: a caller who does not know the daemons' protocols.

Opens COUNT connections to each ADDRESS, which is a loopback port, a path or an @abstract name.
With "junk" it writes nonsense to each. It then says "knocked", and holds them until it is ended.
"""

import contextlib
import random
import resource
import signal
import socket
import sys


def knock(address: str, payload: bytes) -> socket.socket:
    is_port = address.isdigit()
    caller = socket.socket(socket.AF_INET if is_port else socket.AF_UNIX)
    caller.settimeout(0.2)
    # A refusal is as good an answer as any.
    with contextlib.suppress(OSError):
        caller.connect(("127.0.0.1", int(address)) if is_port else address.replace("@", "\0", 1))
        caller.sendall(payload)
    return caller


def main() -> None:
    mode, count, *addresses = sys.argv[1:]
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    noise = random.Random(1)
    held = [
        knock(address, noise.randbytes(1 << i % 17) if mode == "junk" else b"")
        for address in addresses
        for i in range(int(count))
    ]
    print("knocked", len(held), flush=True)
    signal.pause()


if __name__ == "__main__":
    main()
