"""Runs commands in real processes that are killed at a given step, or whose files cannot grow.

A step is a statement that writes, either side of a commit, or a file's renaming. Each command runs in a fork of this
process, so that the imports are paid for once. Requests and answers are lines of JSON.
"""

import json
import os
import resource
import signal
import sys
from datetime import datetime
from importlib import import_module
from itertools import count

from click.testing import CliRunner
from sqlalchemy import Engine, event
from sqlalchemy.engine.default import DefaultDialect

from monitor.base.clock import SimulatedClock
from monitor.cli.root_command import Invocation, domdrift


def run(words, now, kill_at=None, file_limit=None):
    numbers, steps = count(), []

    def step(name):
        steps.append(name)
        if next(numbers) == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)

    def on_statement(statement):
        # SQLite tells its own inner statements as comments.
        if (verb := statement.split()[0]) not in ("SELECT", "BEGIN", "PRAGMA", "COMMIT", "ROLLBACK", "--"):
            step(verb)

    event.listen(Engine, "connect", lambda connection, _: connection.set_trace_callback(on_statement))

    def commit(_, connection):
        step("commit")
        connection.commit()
        step("committed")

    DefaultDialect.do_commit = commit
    sys.addaudithook(lambda name, _: name == "os.rename" and step("rename"))
    if file_limit is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
    result = CliRunner().invoke(domdrift, words, obj=Invocation(clock=SimulatedClock(datetime.fromisoformat(now))))
    return {"status": result.exit_code, "output": result.output, "steps": steps}


def main():
    for module in ("alembic.command", "monitor.daemon.main_loop", "reports.pdf.report"):
        import_module(module)
    for line in sys.stdin:
        if not (child := os.fork()):
            try:
                print(json.dumps(run(**json.loads(line))), flush=True)
                os._exit(0)
            finally:
                os._exit(1)
        if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            print(json.dumps({"status": status}), flush=True)


if __name__ == "__main__":
    main()
