"""Runs pytest on this folder in a new network namespace with only loopback, and with an empty environment."""

import fcntl
import os
import shutil
import socket
import struct
import sys
import tempfile

MARK = "REAL_HARNESSES_ARE_ISOLATED"

_GET_FLAGS, _SET_FLAGS, _IS_UP = 0x8913, 0x8914, 1
_INTERFACE_REQUEST = "16sH22x"


def _flags(name, request=_GET_FLAGS, flags=0):
    with socket.socket() as handle:
        answer = fcntl.ioctl(handle, request, struct.pack(_INTERFACE_REQUEST, name.encode(), flags))
    return struct.unpack(_INTERFACE_REQUEST, answer)[1]


def require_loopback_only():
    up = [name for _, name in socket.if_nameindex() if _flags(name) & _IS_UP]
    assert up == ["lo"], f"a real harness runs only where nothing but loopback is up, and here {up} are"


def main(arguments):
    if os.environ.get(MARK):
        _flags("lo", _SET_FLAGS, _flags("lo") | _IS_UP)
        require_loopback_only()
        os.execv(sys.executable, [sys.executable, "-m", "pytest", "-q", os.path.dirname(__file__), *arguments])
    unshare, node = shutil.which("unshare"), shutil.which("node")
    if not unshare or not node:
        sys.exit("The real harnesses need Linux, with `unshare` and Node 20 or later.")
    environment = {
        MARK: "1",
        "PATH": f"{os.path.dirname(node)}:/usr/bin:/bin",
        "TMPDIR": tempfile.gettempdir(),
        "LANG": "C.UTF-8",
    }
    flags = ["--net"] if os.getuid() == 0 else ["--net", "--map-root-user"]
    os.execve(unshare, [unshare, *flags, sys.executable, "-m", __spec__.name, *arguments], environment)


if __name__ == "__main__":
    main(sys.argv[1:])
