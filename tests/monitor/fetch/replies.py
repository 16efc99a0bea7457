"""Answers for a loopback site to give, well-formed and otherwise."""

import time

from tests.servers.web import Reply

OK = b"HTTP/1.1 200 OK\r\n"


def redirect(location, status=302, **headers):
    return Reply(status=status, headers={"Location": location} | headers)


def raw(data):
    def write(handler):
        handler.wfile.write(data)

    return write


def endless(start, piece, pause=0):
    """Goes on until the client hangs up."""

    def write(handler):
        handler.wfile.write(start)
        while True:
            handler.wfile.write(piece)
            time.sleep(pause)

    return write


def error_of(fetched):
    assert fetched.response is None
    return fetched.attempts[-1].error
