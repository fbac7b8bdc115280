"""Linux's Landlock, which also binds compiled code: https://docs.kernel.org/userspace-api/landlock.html"""

import ctypes
import os
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # system calls
_ASK_VERSION, _PATH_BENEATH, _NO_NEW_PRIVILEGES = 1, 1, 38
_WRITE_FILE, _REMOVE_AND_MAKE, _MOVE, _TRUNCATE = 1 << 1, 0b1_1111_1111 << 4, 1 << 13, 1 << 14
_BIND_AND_CONNECT = 0b11
_KNOWS_MOVE, _KNOWS_TRUNCATE, _KNOWS_TCP = 2, 3, 4  # versions of Landlock


def confine(scratch: str) -> None:
    """Let this thread, and all that it starts, write only in `scratch` and use no TCP, if the kernel can see to it."""
    if sys.platform != "linux":
        return
    libc = ctypes.CDLL(None)

    def call(*arguments: int | bytes | None) -> int:
        return int(libc.syscall(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)))

    version = call(_CREATE_RULESET, None, 0, _ASK_VERSION)
    if version < _KNOWS_MOVE:  # the first version would forbid every move between folders, even within `scratch`
        return
    changes = _WRITE_FILE | _REMOVE_AND_MAKE | _MOVE | _TRUNCATE * (version >= _KNOWS_TRUNCATE)
    handled = struct.pack("=QQ", changes, _BIND_AND_CONNECT * (version >= _KNOWS_TCP))
    rules = call(_CREATE_RULESET, handled, len(handled), 0)
    # The locks of `multiprocessing` are files in /dev/shm.
    for folder, allowed in (scratch, changes), ("/dev/shm", changes), ("/dev", _WRITE_FILE):
        if os.path.isdir(folder):
            descriptor = os.open(folder, os.O_PATH)
            call(_ADD_RULE, rules, _PATH_BENEATH, struct.pack("=Qi", allowed, descriptor), 0)
            os.close(descriptor)
    libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    call(_RESTRICT_SELF, rules, 0)
    os.close(rules)
