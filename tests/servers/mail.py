"""A real SMTP server on loopback, which keeps what it is sent."""

import email
import email.policy

from aiosmtpd.controller import Controller

from tests.servers.postgres import free_port


class MailServer:
    """It has its URL from the start, and refuses connections until `start`."""

    def __init__(self):
        self.messages = []
        self._controller = Controller(self, "127.0.0.1", free_port(), server_hostname="mail.test", ready_timeout=30)
        self._running = False
        self.url = f"mailto://127.0.0.1:{self._controller.port}?from=domdrift@mail.test&to=ana@mail.test"

    def start(self):
        self._controller.start()
        self._running = True

    def close(self):
        if self._running:
            self._controller.stop()

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"
