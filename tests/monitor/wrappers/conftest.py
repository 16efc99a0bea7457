import json

import pytest

from tests.monitor.scrapers.conftest import shop, source  # noqa: F401
from tests.monitor.web.conftest import bearer, browser, configure, visitor  # noqa: F401


class Watched:
    """Pages that are served on loopback, with the wrapper `w` on all of them."""

    def __init__(self, cli, home, site, clock, file):
        self.cli, self.home, self.site, self.clock, self.file = cli, home, site, clock, file

    def start(self, fields, **bodies):
        for name in bodies:
            self.cli("add", self.site.url(f"/{name}"), f"--name={name}")
        self.day(**bodies)
        self.file.write_text(f"version: 1\nurls: ['*']\nfields:\n  {fields}\n")
        self.cli("wrapper", "add", self.file)

    def day(self, **bodies):
        """The fields that are broken after it, as `PAGE FIELD`."""
        for name, body in bodies.items():
            self.site[f"/{name}"] = body
        self.clock.sleep(86_400)
        records = json.loads(self.cli("check", "--format=json", status=None).stdout)
        return [f"{one['name']} {field.removeprefix('w.')}" for one in records for field in one["broken_fields"]]

    def incidents(self):
        return [incident for incident in self.cli.json("incidents") if incident["kind"] == "wrapper"]

    def selectors(self):
        return [record["selector"] for record in self.cli.json("wrapper", "export", "w")]

    def get(self, path):
        return visitor(self.home).get(f"/api/v1/{path}", headers=bearer(self.home)).json

    def post(self, path, status=200, **body):
        answer = visitor(self.home).post(f"/api/v1/{path}", json=body, headers=bearer(self.home))
        assert answer.status_code == status, answer.text
        return answer.json


@pytest.fixture
def watched(cli, home, site, clock, tmp_path):
    configure(home, "[alerts]\nconfirm_after = 0\n")
    return Watched(cli, home, site, clock, tmp_path / "w.yaml")
