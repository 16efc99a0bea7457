"""Starts a user's program under the sandbox's rules, and ends all that it started when it or domdrift ends.

It is run as a script, with its rules as JSON on a pipe, so it needs the standard library only.
"""

import importlib
import json
import os
import resource
import signal
import sys
from typing import Any, NoReturn

_POLL_SECONDS = 0.25
_CANNOT_RUN = 127


def main() -> NoReturn:
    sys.path.insert(0, os.path.dirname(__file__))
    kernel = importlib.import_module("kernel_rules")
    with open(int(sys.argv[1]), "rb") as pipe:
        rules = json.load(pipe)
    kernel.adopt_orphans()
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    if (child := os.fork()) == 0:
        _become(sys.argv[2:], rules, kernel)
    # Only the program may hold its pipes, or domdrift would not see them close.
    os.closerange(0, max([2, *rules["descriptors"]]) + 1)
    status = _wait_for(child, rules["parent"])
    _end_descendants(child)
    if status < 0:
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.kill(os.getpid(), -status)
    os._exit(status)


def _become(command: list[str], rules: dict[str, Any], kernel: Any) -> NoReturn:
    try:
        os.setpgid(0, 0)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        if rules["files"]:
            kernel.restrict_files(rules["files"]["readable"], rules["files"]["writable"])
        if rules["refuse_connections"]:
            kernel.refuse_connections()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # The limit is on data, not on addresses, of which Node, Java and Go reserve far more than they use.
        allowed = resource.getrlimit(resource.RLIMIT_DATA)[1]
        if sys.platform == "linux" and (allowed == resource.RLIM_INFINITY or rules["memory"] < allowed):
            resource.setrlimit(resource.RLIMIT_DATA, (rules["memory"], rules["memory"]))
        os.execve(command[0], command, rules["variables"])
    except (OSError, ValueError) as error:
        os.write(2, f"{error}\n".encode())
    os._exit(_CANNOT_RUN)


def _wait_for(child: int, parent: int) -> int:
    """Return the child's exit code. It is killed when domdrift asks for that, or is no longer there."""

    def look(number: int, _frame: object) -> None:
        if number == signal.SIGTERM or os.getppid() != parent:
            _kill(child)

    signal.signal(signal.SIGTERM, look)
    signal.signal(signal.SIGALRM, look)
    signal.setitimer(signal.ITIMER_REAL, _POLL_SECONDS, _POLL_SECONDS)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    while (ended := os.wait())[0] != child:
        pass
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.setitimer(signal.ITIMER_REAL, 0)
    return os.waitstatus_to_exitcode(ended[1])


def _end_descendants(child: int) -> None:
    _kill(-child)
    while orphans := _children():
        for orphan in orphans:
            _kill(orphan)
        os.wait()


def _children() -> list[int]:
    try:
        with open(f"/proc/self/task/{os.getpid()}/children") as listing:
            return [int(number) for number in listing.read().split()]
    except OSError:
        return []


def _kill(process: int) -> None:
    try:  # noqa: SIM105 (Importing contextlib would add a fifth to the cost of starting.)
        os.kill(process, signal.SIGKILL)
    except OSError:
        pass


if __name__ == "__main__":
    main()
