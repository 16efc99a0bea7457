import re
from importlib.resources import files

import pytest

from analysis.base.errors import InputError
from monitor.config.settings import Settings, load_settings


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "domdrift.toml").write_text(text, encoding)
    return load_settings(tmp_path / "domdrift.toml")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[fetch]\ntimout = 3", "fetch.timout is not a known key. Did you mean 'timeout'?"),
        ("[fech]\nretries = 3", "Did you mean 'fetch'?"),
        ("retries = 3", "It belongs under fetch"),
        ('[analysis]\nparser = "html5"', "Did you mean 'html5lib'?"),
        ('[schedule]\nreport = "mondey 07:00"', "Did you mean 'monday'?"),
        ('[schedule]\ntimezone = "Europe/Pari"', "Did you mean 'Europe/Paris'?"),
        ('[fetch]\ntimeout = "soon"', "fetch.timeout: 'soon' is not a duration"),
        ("[fetch]\nretries = -1", "fetch.retries should be greater than or equal to 0"),
        ("[fetch]\nretries = ", "is not valid TOML"),
    ],
)
def test_a_mistake_is_named_with_its_cure(tmp_path, text, said):
    with pytest.raises(InputError, match=re.escape(said)):
        load(tmp_path, text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_read_however_it_was_saved(tmp_path, encoding):
    settings = load(tmp_path, '# café\r\n[fetch]\r\ntimeout = "2m"\r\nmax_body = "1MiB"\r\n', encoding)
    assert (settings.fetch.timeout, settings.fetch.max_body) == (120, 2**20)


def test_the_commented_keys_show_the_defaults(tmp_path):
    template = files("monitor").joinpath("domdrift.toml").read_text()
    uncommented, number = re.subn(r"(?m)^# (\w+ = )", r"\1", template)
    assert number > 5
    assert load(tmp_path, uncommented) == Settings()
