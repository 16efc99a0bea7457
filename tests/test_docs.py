import re
import subprocess
import sys
from pathlib import Path

import pytest

from monitor.cli.reference import reference
from monitor.settings import Settings

DOCS = Path(__file__).parents[1] / "docs"


def test_the_command_reference_is_current():
    assert (DOCS / "commands.md").read_text() == reference(), "run `make docs`"


def test_every_setting_is_documented():
    text = (DOCS / "settings.md").read_text()
    keys = [f"{name}.{key}" for name, section in Settings() if section for key in type(section).model_fields]
    keys += [name for name, section in Settings() if section is None]
    assert [key for key in keys if f"`{key}`" not in text] == []


@pytest.mark.parametrize("page", [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_python_example_runs(cli, home, site):
    site["/"] = "<p>a"
    cli("add", site.url(), "--name=shop")
    cli("check")
    code = "\n".join(re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(), re.DOTALL))
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.startswith("minor 5 7"), done.stderr


def test_help_loads_nothing_heavy():
    code = "import sys, monitor.cli.app; print({'sqlalchemy', 'pandas', 'matplotlib', 'requests'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
