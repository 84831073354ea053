"""Runs a program under an OCI seccomp profile, built with libseccomp as runc builds it.

Usage: confine.py PROFILE PROGRAM [ARGUMENT]...
A call that the profile leaves out kills the process instead of failing, so that none goes unseen.
"""

import ctypes
import errno
import json
import os
import sys
from pathlib import Path

KILL_PROCESS, ERRNO, ALLOW, MASKED_EQ = 0x8000_0000, 0x0005_0000, 0x7FFF_0000, 7


class Comparison(ctypes.Structure):
    _fields_ = (
        ("index", ctypes.c_uint),
        ("op", ctypes.c_int),
        ("mask", ctypes.c_uint64),
        ("value", ctypes.c_uint64),
    )


def main() -> None:
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(ctypes.c_uint32(KILL_PROCESS)))

    def add(action: int, name: str, comparisons: list[Comparison]) -> None:
        call = library.seccomp_syscall_resolve_name(name.encode())
        array = (Comparison * len(comparisons))(*comparisons)
        failed = library.seccomp_rule_add_array(
            context, action, call, len(array), array
        )
        assert call != -1 and not failed, name

    profile = json.loads(Path(sys.argv[1]).read_text())
    assert profile["defaultErrnoRet"] == errno.ENOSYS
    add(ERRNO | errno.ENOSYS, "clone3", [])
    for rule in profile["syscalls"]:
        assert rule["action"] == "SCMP_ACT_ALLOW"
        args = rule.get("args", [])
        assert all(arg["op"] == "SCMP_CMP_MASKED_EQ" for arg in args)
        masks = [
            Comparison(a["index"], MASKED_EQ, a["value"], a["valueTwo"]) for a in args
        ]
        for name in rule["names"]:
            add(ALLOW, name, masks)
    assert library.seccomp_load(context) == 0
    os.execv(sys.argv[2], sys.argv[2:])


main()
