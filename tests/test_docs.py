import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from monitor.cli.reference import reference
from monitor.cli.root_command import domdrift
from monitor.config.settings import Settings, load_settings

DOCS = Path(__file__).parents[1] / "docs"


def test_the_command_reference_is_current():
    assert (DOCS / "commands.md").read_text() == reference(), "run `make docs`"


def test_every_setting_is_documented():
    text = (DOCS / "settings.md").read_text()
    keys = [f"{name}.{key}" for name, section in Settings() if section for key in type(section).model_fields]
    keys += [name for name, section in Settings() if section is None]
    assert [key for key in keys if f"`{key}`" not in text] == []


@pytest.mark.parametrize("page", sorted([*DOCS.parent.glob("*.md"), *DOCS.glob("*.md")]), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text()):
        headings = re.findall(r"^#+ (.+)", (page.parent / target if target else page).read_text(), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.slow
def test_the_python_examples_run(cli, home, site, tmp_path):
    site["/"] = "<p>a"
    cli("add", site.url(), "--name=shop")
    cli("check")
    code = "\n".join(re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(), re.DOTALL))
    (folder := tmp_path / "work").mkdir()
    active = os.environ | {"VIRTUAL_ENV": sys.prefix}
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, env=active, capture_output=True, text=True)
    promised = re.findall(r"^print.*  # (.*)", code, re.MULTILINE)
    assert [line for line in done.stdout.splitlines() if line in promised] == promised != [], done.stderr


def test_help_loads_nothing_heavy():
    heavy = {"sqlalchemy", "pandas", "matplotlib", "requests"}
    code = f"import sys, monitor.cli.root_command; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_list_loads_only_the_store(home):
    command = [sys.executable, "-X", "importtime", "-m", "monitor.cli", "list"]
    loaded = set(re.findall(r"\| +(\w+)\n", subprocess.run(command, capture_output=True, text=True, check=True).stderr))
    assert loaded & {"sqlalchemy", "numpy", "lxml", "alembic", "requests", "pandas"} == {"sqlalchemy"}


PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands_in(page):
    lines = "".join(examples(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("domdrift ")]


def test_every_example_names_real_commands_and_options():
    found = [words for page in PAGES for words in commands_in(page)]
    assert len(found) > 20
    for words in found:
        command, known = domdrift, {"--home"}
        for word in words:
            if isinstance(command, click.Group) and word in command.commands:
                command = command.commands[word]
                known |= {name for option in command.params for name in option.opts + option.secondary_opts}
        assert not isinstance(command, click.Group), words
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known, words


def test_every_example_of_settings_is_valid(tmp_path):
    found = [example for page in PAGES for example in examples(page, "toml")]
    for example in found:
        (tmp_path / "domdrift.toml").write_text(example)
        assert load_settings(tmp_path / "domdrift.toml") != Settings(), example
    assert found


def test_the_readmes_first_steps_run(cli, site, tmp_path, monkeypatch, scrapy_python):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VIRTUAL_ENV", str(scrapy_python.parents[1]))
    site["/shop"] = "<h1>Lamps</h1><span class=price>12.00</span>"
    (project := tmp_path / "myproject").mkdir()
    (project / "scrapy.cfg").write_text("[settings]\ndefault = shop\n")
    spider = f"class Shop(scrapy.Spider):\n    name, start_urls = 'shop', ['{site.url('/shop')}']\n"
    spider += "    def parse(self, response): yield {'price': response.css('.price::text').get()}\n"
    (project / "shop.py").write_text(f"import scrapy\nSPIDER_MODULES = ['shop']\n{spider}")
    first, *others = (words for words in commands_in(PAGES[0]) if words[0] in ("wrapper", "check") or "--name" in words)
    assert "12.00" in cli(*first).stdout
    for words in others:
        cli(*(word.replace("https://example.org", site.origin) for word in words))
