"""Has Linux refuse what a scraper may not do: Landlock for files and signals, and seccomp for connections.

Both bind C libraries and child processes. The supervisor loads this file alone, so it needs the standard library only.
"""

import ctypes
import errno
import os
import stat
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE, _READ_FILE, _REFER, _TRUNCATE = 1 << 1, 1 << 2, 1 << 13, 1 << 14
_MAKE_AND_REMOVE = sum(1 << bit for bit in range(4, 13))
_SCOPE_SIGNAL = 1 << 1

_GET_SECCOMP, _SET_SECCOMP, _SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVS = 21, 22, 36, 38
# For each machine: its code in seccomp's data, and its numbers for socket() and connect().
_SYSTEM_CALLS = {"x86_64": (0xC000003E, 41, 42), "aarch64": (0xC00000B7, 198, 203)}
_IO_URING_SETUP = 425
_AF_UNIX, _AF_NETLINK = 1, 16
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.ENETDOWN

_libc = ctypes.CDLL(None, use_errno=True)


def landlock_version() -> int:
    """Return the version of the kernel's Landlock, or 0 if it has none."""
    return max(_call(_libc.syscall, _CREATE_RULESET, 0, 0, 1), 0) if sys.platform == "linux" else 0


def can_refuse_connections() -> bool:
    return sys.platform == "linux" and os.uname().machine in _SYSTEM_CALLS and _call(_libc.prctl, _GET_SECCOMP) >= 0


def restrict_files(readable: list[str], writable: list[str]) -> None:
    """Let this process read and write only below these paths. Folders can still be listed."""
    version = landlock_version()
    writing = _WRITE_FILE | _MAKE_AND_REMOVE | _REFER * (version >= 2) | _TRUNCATE * (version >= 3)
    attributes = struct.pack("QQQ", _READ_FILE | writing, 0, _SCOPE_SIGNAL * (version >= 6))
    ruleset = _checked(_call(_libc.syscall, _CREATE_RULESET, attributes, len(attributes), 0))
    for paths, rights in ((readable, _READ_FILE), (writable, _READ_FILE | writing)):
        for path in paths:
            _allow(ruleset, path, rights)
    _checked(_call(_libc.prctl, _SET_NO_NEW_PRIVS, 1))
    _checked(_call(_libc.syscall, _RESTRICT_SELF, ruleset, 0))
    os.close(ruleset)


def refuse_connections() -> None:
    """Refuse connect(), and every socket that could send without it. The error is "Network is down"."""
    machine, socket_call, connect_call = _SYSTEM_CALLS[os.uname().machine]
    # Each is an operation, the steps to skip if it holds and if it does not, and its value.
    steps = [
        (_LOAD, 0, 0, 4),
        (_JUMP_IF_EQUAL, 0, 7, machine),
        (_LOAD, 0, 0, 0),
        (_JUMP_IF_EQUAL, 6, 0, connect_call),
        (_JUMP_IF_EQUAL, 5, 0, _IO_URING_SETUP),
        (_JUMP_IF_EQUAL, 0, 3, socket_call),
        (_LOAD, 0, 0, 16),
        (_JUMP_IF_EQUAL, 1, 0, _AF_UNIX),
        (_JUMP_IF_EQUAL, 0, 1, _AF_NETLINK),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _REFUSE),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    _checked(_call(_libc.prctl, _SET_NO_NEW_PRIVS, 1))
    _checked(_call(_libc.prctl, _SET_SECCOMP, 2, struct.pack("HP", len(steps), ctypes.addressof(code))))


def adopt_orphans() -> None:
    """Become the parent of each descendant whose own parent ends, so that none is lost from sight."""
    if sys.platform == "linux":
        _call(_libc.prctl, _SET_CHILD_SUBREAPER, 1)


def _allow(ruleset: int, path: str, rights: int) -> None:
    try:
        descriptor = os.open(path, os.O_PATH | os.O_CLOEXEC)
    except OSError:
        return
    if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
        rights &= _READ_FILE | _WRITE_FILE | _TRUNCATE
    _call(_libc.syscall, _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, descriptor), 0)
    os.close(descriptor)


def _call(function: "ctypes._NamedFuncPointer", *arguments: int | bytes) -> int:
    padded = [*arguments, 0, 0, 0, 0][:5]
    return int(function(*(ctypes.c_long(value) if isinstance(value, int) else value for value in padded)))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"the sandbox could not be set up: {os.strerror(ctypes.get_errno())}")
    return result
