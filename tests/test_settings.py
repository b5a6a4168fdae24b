import re
from pathlib import Path

import pytest

from broadsheet.errors import BroadsheetError
from broadsheet.settings import Settings, load_settings

EXAMPLE = Path(__file__).parents[1] / "deploy" / "broadsheet.toml"


def test_the_annotated_file_names_every_setting_at_its_default():
    assert set(re.findall(r"^(?:# )?(\w+) = ", EXAMPLE.read_text(), re.MULTILINE)) == set(
        Settings.model_fields
    )
    assert load_settings(EXAMPLE) == Settings(bundle="bundle")


def test_a_flag_overrides_the_environment_which_overrides_the_file(tmp_path, monkeypatch):
    (file := tmp_path / "settings.toml").write_text(
        'bundle = "b"\nport = 1\nnamespace = "file"\nretention_days = 3'
    )
    monkeypatch.setenv("BROADSHEET_PORT", "2")
    monkeypatch.setenv("BROADSHEET_NAMESPACE", "environment")
    settings = load_settings(file, port=3, namespace=None)
    assert (settings.port, settings.namespace, settings.retention_days) == (3, "environment", 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prot = 1", "setting prot: does not exist"),
        ("port = 70000", "setting port: .*65535"),
        ('kafka = "127.0.0.1:909x"', "setting kafka: expected HOST:PORT"),
        ("port =", r"settings\.toml cannot be read.*line 1"),
        ('valkey = "valkey://127.0.0.1"', "needs --kafka"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, message):
    (file := tmp_path / "settings.toml").write_text(text + "\n")
    with pytest.raises(BroadsheetError, match=message):
        load_settings(file, bundle="b")
