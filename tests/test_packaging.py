"""What is declared, what is pinned, and what happens beside a user's own modules."""

import ast
import os
import re
import socket
import subprocess
import sys
from configparser import ConfigParser
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import requests
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from analysis.base.errors import InputError
from monitor.base.subprocesses import python_running
from monitor.config.settings import load_settings
from monitor.home import Home, create_home
from monitor.web.server import beside_daemon
from monitor.web.tokens import token_of

ROOT = Path(__file__).parents[1]
PACKAGES = ("analysis", "monitor", "reports", "snapshots")
SETUP = ConfigParser()
SETUP.read(ROOT / "setup.cfg")
COMPARE = "import domdrift; print(domdrift.compare('<p>a', '<p>b').verdict)"


def declared(*extras):
    lists = [SETUP["options"]["install_requires"], *(SETUP["options.extras_require"][extra] for extra in extras)]
    return {canonicalize_name(one.name): one for one in map(Requirement, "\n".join(lists).split())}


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_every_library_that_the_source_imports_is_declared():
    files = [ROOT / "domdrift.py", *(file for package in PACKAGES for file in (ROOT / package).rglob("*.py"))]
    names = {name for file in files for name in imported_by(file)} - {*PACKAGES, *sys.stdlib_module_names, "_typeshed"}
    names -= {"scrapy", "itemadapter", "twisted"}  # The runner and the middleware find them in the user's environment.
    providers, known = packages_distributions(), declared("browser", "cluster")
    assert "flask" in names
    assert {name for name in names if known.keys().isdisjoint(map(canonicalize_name, providers[name]))} == set()


def test_every_requirement_is_pinned_to_a_version_that_it_allows():
    lines = [line for line in (ROOT / "constraints.txt").read_text().splitlines() if not line.startswith("#")]
    pins = {canonicalize_name(name): version for name, version in (line.split("==") for line in lines)}
    assert [name for name, one in declared("dev").items() if name not in pins or pins[name] not in one.specifier] == []


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


def add_own(project, path):
    (project / path).parent.mkdir(exist_ok=True)
    (project / path).write_text("MINE = True\n")


def python(project, *arguments, path=(ROOT,)):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, path))}
    return subprocess.run([sys.executable, *arguments], cwd=project, env=environment, capture_output=True, text=True)


def test_the_api_works_beside_plain_folders(project):
    for name in PACKAGES:
        add_own(project, f"{name}/notes.txt")
    # As in an editable install, the packages are not on the path, so a plain folder is found first.
    load = f"import runpy; api = runpy.run_path({str(ROOT / 'domdrift.py')!r})"
    done = python(project, "-c", f"{load}; print(api['compare'](b'<p>a', b'<p>b').verdict)", path=())
    assert (done.stdout, done.stderr) == ("content\n", "")


@pytest.mark.parametrize("name", PACKAGES)
def test_the_api_works_in_a_script_with_a_packages_name(project, name):
    (project / f"{name}.py").write_text(COMPARE)
    done = python(project, f"{name}.py")
    assert (done.stdout, done.stderr) == ("content\n", "")


@pytest.mark.parametrize("first", ["", "import {}; "], ids=["not imported", "imported"])
@pytest.mark.parametrize("path", ["analysis/__init__.py", "monitor.py", "reports.py", "snapshots/__init__.py"])
def test_the_api_names_the_module_in_its_way(project, path, first):
    add_own(project, path)
    name = re.match(r"\w+", path)[0]
    code = f"{first.format(name)}import sys\ntry: import domdrift\nexcept ImportError as error: print(error)\n"
    told, still_mine = python(project, "-c", f"{code}import {name}; print({name}.MINE)").stdout.splitlines()
    assert str(project / path) in told and "Rename yours" in told
    assert still_mine == "True"


def test_the_api_names_a_plain_folder_that_was_imported(project):
    add_own(project, "reports/weekly.py")
    code = f"import reports.weekly, sys; sys.path.append({str(ROOT)!r}); import domdrift"
    assert f"{project / 'reports'} has the same name" in python(project, "-S", "-c", code, path=()).stderr


@pytest.mark.parametrize("on_path", [False, True], ids=["working folder", "PYTHONPATH"])
def test_the_command_runs_beside_a_users_packages(project, tmp_path, on_path):
    for name in set(PACKAGES) - ({"monitor"} if on_path else set()):
        add_own(project, f"{name}/__init__.py")
    module, function = SETUP["options.entry_points"]["console_scripts"].split("=")[1].strip().split(":")
    (command := tmp_path / "command").write_text(f"from {module} import {function}; {function}()")
    path = (project, ROOT) if on_path else (ROOT,)
    (project / "page.html").write_text("<p>text")
    done = python(project, command, "diff", "page.html", "page.html", path=path)
    assert (done.returncode, done.stderr) == (0, "")
    assert "unchanged" in done.stdout


def test_a_worker_runs_beside_a_users_packages(project):
    for name in PACKAGES:
        add_own(project, f"{name}/__init__.py")
    done = python(project, *python_running("monitor.cli")[1:], path=(project,))
    assert "Usage: domdrift" in done.stderr


def test_the_containers_dashboard_listens_everywhere_and_needs_the_token(tmp_path, monkeypatch):
    dockerfile = (ROOT / "deploy/Dockerfile").read_text()
    monkeypatch.setenv("DOMDRIFT_WEB_HOST", re.search(r"^ENV DOMDRIFT_WEB_HOST=(\S+)$", dockerfile, re.M)[1])
    asked = []
    with socket.create_server(("127.0.0.1", 0)) as loopback:
        monkeypatch.setattr(socket, "create_server", lambda address, **_: asked.append(address) or loopback)
        url = f"http://127.0.0.1:{loopback.getsockname()[1]}/"
        create_home(tmp_path / "new")
        with Home(tmp_path / "new") as home, beside_daemon(home):
            assert requests.get(url).status_code == 401
            assert requests.get(url, headers={"Authorization": f"Bearer {token_of(home)}"}).status_code == 200
    assert asked == [("0.0.0.0", int(re.search(r"^EXPOSE (\d+)$", dockerfile, re.M)[1]))]


def test_the_settings_file_wins_over_the_host_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("DOMDRIFT_WEB_HOST", "0.0.0.0")
    (file := tmp_path / "domdrift.toml").write_text("[web]\nport = 9000\n")
    assert (load_settings(file).web.host, load_settings(file).web.port) == ("0.0.0.0", 9000)
    file.write_text('[web]\nhost = "127.0.0.1"\n')
    assert load_settings(file).web.host == "127.0.0.1"


def test_a_bad_host_variable_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("DOMDRIFT_WEB_HOST", "http://localhost/")
    with pytest.raises(InputError, match=r"^DOMDRIFT_WEB_HOST: "):
        load_settings(tmp_path / "domdrift.toml")
