"""Confines this process on Linux, and then becomes a bot: `sandbox.py POLICY COMMAND...`.

It runs as a script before every start of a bot, so it imports little. Landlock decides which files
may be opened. A seccomp filter closes what Landlock leaves open at the kernel's level. Where the
user may have a mount namespace, everything outside the bot's folder is also read-only in it, so
that `chmod` and shared memory can be allowed.
"""

import ctypes
import errno
import json
import os
import signal
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF, _MOUNT_SETATTR = 444, 445, 446, 442
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_NEW_USER, _NEW_MOUNTS, _BIND, _PRIVATE, _READ_ONLY = 0x10000000, 0x20000, 0x1000, 1 << 18, 1
_NO_NEW_PRIVILEGES, _SET_SECCOMP = 38, 22

# For each machine, its mark in a filter and its column in the tables of system calls below.
MACHINES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}
_FORBIDDEN = {
    "socket": (41, 198),
    "bind": (49, 200),
    "shmget": (29, 194),
    "shmat": (30, 196),
    "shmctl": (31, 195),
    "semget": (64, 190),
    "semop": (65, 193),
    "semctl": (66, 191),
    "semtimedop": (220, 192),
    "msgget": (68, 186),
    "msgsnd": (69, 189),
    "msgrcv": (70, 188),
    "msgctl": (71, 187),
    "mq_open": (240, 180),
    "mq_unlink": (241, 181),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "inotify_add_watch": (254, 27),
    "fanotify_init": (300, 262),
    "io_uring_setup": (425, 425),
}
# Sound programs make these calls, so they succeed and do nothing. With a lock on a library, a bot
# could signal to its partner, and in a group of its own, a child could outlive it.
_IGNORED = {
    "flock": (73, 32),
    "setpgid": (109, 154),
    "setsid": (112, 157),
    "setpriority": (141, 140),
    "sched_setparam": (142, 118),
    "sched_setscheduler": (144, 119),
    "sched_setaffinity": (203, 122),
    "sched_setattr": (314, 274),
    "ioprio_set": (251, 30),
}
_CHANGING_METADATA = {
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "chown": (92, None),
    "fchown": (93, 55),
    "lchown": (94, None),
    "fchownat": (260, 54),
    "utime": (132, None),
    "utimes": (235, None),
    "futimesat": (261, None),
    "utimensat": (280, 88),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "setxattrat": (463, 463),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "fremovexattr": (199, 16),
    "removexattrat": (466, 466),
    "file_setattr": (469, 469),
}
_SIGNALLING = {
    "kill": (62, 129),
    "tkill": (200, 130),
    "tgkill": (234, 131),
    "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240),
}
_CALLS = {
    **_FORBIDDEN,
    **_IGNORED,
    **_CHANGING_METADATA,
    **_SIGNALLING,
    "fcntl": (72, 25),
    "ioctl": (16, 29),
    "socketpair": (53, 199),
    "prlimit": (302, 261),
    "pidfd_send_signal": (424, 424),
    "truncate": (76, 45),
    "open": (2, None),
    "openat": (257, 56),
    "openat2": (437, 437),
}
_FCNTL_LOCKS, _FCNTL_OWNERS = (6, 7, 37, 38, 1024, 1026), (8, 15)
_IOCTL_ATTRIBUTES, _IOCTL_OWNERS = (0x40086602, 0x401C5820), (0x8901, 0x8902)
_STREAM_SOCKETS = (1, 5)

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ALLOW, _IGNORE = 0x7FFF0000, 0x50000
_DENY, _UNKNOWN = _IGNORE | errno.EPERM, _IGNORE | errno.ENOSYS
_WORD = 0xFFFFFFFF


def landlock_level() -> int:
    """The kernel's Landlock ABI, or 0."""
    try:
        return _call("syscall", _CREATE_RULESET, 0, 0, 1) if sys.platform == "linux" else 0
    except OSError:
        return 0


def why_not_run(program: str, error: OSError) -> str:
    cause = error.strerror
    if error.errno == errno.ENOENT and os.path.exists(program):
        cause = "its interpreter is missing, or its first line has a Windows line end"
    elif error.errno == errno.ENOEXEC:
        cause = "it was built for another system, or is a script without #! in its first line"
    return f"cannot run {program}: {cause}"


def _call(function: str, *arguments: int | bytes) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def _enter_namespace(scratch: str) -> None:
    user, group = os.geteuid(), os.getegid()
    _call("unshare", _NEW_USER | _NEW_MOUNTS)
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)

    def set_attributes(path: bytes, added: int, removed: int) -> None:
        attributes, here, recursive = struct.pack("4Q", added, removed, _PRIVATE, 0), -100, 0x8000
        _call("syscall", _MOUNT_SETATTR, here, path, recursive, attributes, len(attributes))

    own = os.fsencode(scratch)
    set_attributes(b"/", _READ_ONLY, 0)
    _call("mount", own, own, 0, _BIND, 0)
    set_attributes(own, 0, _READ_ONLY)
    _call("mount", own + b"/tmp", b"/dev/shm", 0, _BIND, 0)


def _restrict_files(level: int, readable: list[str], writable: list[str]) -> None:
    everything = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(level, 16)) - 1
    tcp, other_processes = 3 * (level >= 4), 3 * (level >= 6)
    handled = struct.pack("3Q", everything, tcp, other_processes)
    ruleset = _call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    for paths, rights in ((readable, _EXECUTE | _READ_FILE | _READ_DIR), (writable, everything)):
        for path in filter(os.path.exists, paths):
            on_files = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
            place = os.open(path, os.O_PATH)
            rule = struct.pack("=Qi", rights if os.path.isdir(path) else rights & on_files, place)
            _call("syscall", _ADD_RULE, ruleset, 1, rule, 0)
            if path.startswith("/proc/"):  # a rule there lasts only while its file is open
                os.set_inheritable(place, True)
            else:
                os.close(place)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)


def _filter_calls(level: int, has_namespace: bool) -> None:
    machine, column = MACHINES[os.uname().machine]
    code = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, machine), (_RETURN, 0, 0, _UNKNOWN)]
    code += [(_LOAD, 0, 0, 0), (_IF_AT_LEAST, 0, 1, 1 << 30), (_RETURN, 0, 0, _UNKNOWN)]

    def answer(
        call: str, action: int, argument: int = 0, values: tuple[int, ...] = (), mask: int = _WORD
    ) -> None:
        """With `values`, only if the argument is one of them. The first answer that fits counts."""
        if (number := _CALLS[call][column]) is None:
            return
        body = [(_RETURN, 0, 0, action)]
        if values:
            tests = [step for each in values for step in ((_IF_EQUAL, 0, 1, each & _WORD), *body)]
            body = [(_LOAD, 0, 0, 16 + 8 * argument), (_AND, 0, 0, mask), *tests, (_LOAD, 0, 0, 0)]
        code.extend([(_IF_EQUAL, 0, len(body), number), *body])

    answer("fcntl", _IGNORE, 1, _FCNTL_LOCKS)
    answer("socketpair", _ALLOW, 1, _STREAM_SOCKETS, mask=15)  # others can send to any address
    answer("prlimit", _ALLOW, 0, (0,))
    forbidden, ignored = [*_FORBIDDEN, "socketpair", "prlimit"], [*_IGNORED]
    if not has_namespace:
        answer("ioctl", _IGNORE, 1, _IOCTL_ATTRIBUTES)
        ignored += _CHANGING_METADATA
    if not has_namespace and level < 3:
        for call, flags in (("open", 1), ("openat", 2)):
            answer(call, _DENY, flags, (os.O_TRUNC, os.O_TRUNC | 3), mask=os.O_TRUNC | 3)
        answer("openat2", _UNKNOWN)
        forbidden.append("truncate")
    if level < 6:
        for call in _SIGNALLING:
            answer(call, _ALLOW, 0, (os.getpid(), -os.getpid(), 0))
        answer("fcntl", _DENY, 1, _FCNTL_OWNERS)
        answer("ioctl", _DENY, 1, _IOCTL_OWNERS)
        forbidden += [*_SIGNALLING, "pidfd_send_signal"]
    for calls, action in ((forbidden, _DENY), (ignored, _IGNORE)):
        for call in calls:
            answer(call, action)
    code.append((_RETURN, 0, 0, _ALLOW))
    packed = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in code))
    _call("prctl", _SET_SECCOMP, 2, struct.pack("HP", len(code), ctypes.addressof(packed)))


def _limit(size: int) -> None:
    import resource

    for kind, most in (
        (resource.RLIMIT_DATA, size),
        (resource.RLIMIT_FSIZE, size),
        (resource.RLIMIT_CORE, 0),
    ):
        now = resource.getrlimit(kind)[0]
        resource.setrlimit(kind, (most, most) if now < 0 else (min(now, most),) * 2)


def main() -> None:
    policy, command = json.loads(sys.argv[1]), sys.argv[2:]
    level, has_namespace, folder = policy["level"], policy["has_namespace"], os.getcwd()
    writable = [policy["scratch"], "/dev/null"]
    _limit(policy["bytes"])
    if has_namespace:
        _enter_namespace(policy["scratch"])
        os.chdir(folder)
        writable.append("/dev/shm")
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _restrict_files(level, [*policy["readable"], f"/proc/{os.getpid()}"], writable)
    _call("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))  # root keeps none of its powers
    if os.uname().machine in MACHINES:
        _filter_calls(level, has_namespace)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        if command:
            os.execv(command[0], command)
    except OSError as error:
        print(json.dumps({"error": why_not_run(command[0], error)}))


if __name__ == "__main__":
    main()
