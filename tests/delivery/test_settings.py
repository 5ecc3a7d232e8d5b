"""Wrong settings and absent services, `.env` files, the log's form, and the generated files."""

import json
import logging
import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from docs.generate import generated
from facesift.worker import logs
from facesift.worker.cli import app
from facesift.worker.cli.failures import load_settings
from facesift.worker.delivery import broker
from facesift.worker.errors import SetupError


@pytest.fixture(autouse=True)
def bare(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("FACESIFT_")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("FACESIFT_CONCURRENCY", "many"),
        ("FACESIFT_REDIS_URL", "redis://:hunter2/x@cache:6379"),
        ("FACESIFT_POLICIES", "strict"),
        ("FACESIFT_POLICIES", '{"strict": {"review": 0.9, "fake": 0.1}}'),
        ("FACESIFT_KAFKA_PASSWORD", "hunter2"),
        ("FACESIFT_KAFKA_CA_FILE", "absent.pem"),
        ("FACESIFT_KAFKA_BOOTSTRAP_SERVERS", "kafka:port"),
        ("FACESIFT_VIDEOS_TOPIC", "facesift.verdicts"),
    ],
)
def test_a_wrong_setting_is_named_without_its_value(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(SetupError, match=name) as refusal:
        load_settings()
    assert "hunter2" not in str(refusal.value)


def test_a_misspelt_setting_is_pointed_out(monkeypatch, capsys):
    monkeypatch.setenv("FACESIFT_ALLOWED_PATH", "/srv")
    monkeypatch.setenv("FACESIFT_SERVICE_HOST", "set by Kubernetes")
    load_settings()
    (line,) = capsys.readouterr().err.splitlines()
    assert line.endswith("did you mean FACESIFT_ALLOWED_PATHS?")


@pytest.mark.parametrize(
    ("command", "name"),
    [("worker", "FACESIFT_REDIS_URL"), ("submit a.mp4", "FACESIFT_KAFKA_BOOTSTRAP_SERVERS")],
)
def test_an_unreachable_service_gets_one_line(monkeypatch, deaf, command, name):
    monkeypatch.setattr(broker, "CONNECT_TIMEOUT_MS", 300)
    monkeypatch.setattr(logs, "configure", lambda _: None)
    monkeypatch.setenv("FACESIFT_REDIS_URL", f"redis://:hunter2@{deaf}")
    monkeypatch.setenv("FACESIFT_KAFKA_BOOTSTRAP_SERVERS", deaf)
    result = CliRunner().invoke(app, command)
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 2
    assert name in line and deaf in line and "hunter2" not in line


def test_an_env_file_works_as_windows_editors_save_it(tmp_path):
    text = 'FACESIFT_KAFKA_GROUP=modération \r\n\r\nFACESIFT_MODEL=\r\nFACESIFT_DRAIN_S = "9"'
    (tmp_path / ".env").write_bytes(text.encode("utf-8-sig"))
    settings = load_settings()
    assert (settings.kafka_group, settings.model, settings.drain_s) == ("modération", None, 9)
    for encoding in ("utf-16", "cp1252"):
        (tmp_path / ".env").write_bytes(text.encode(encoding))
        with pytest.raises(SetupError, match="save it as UTF-8"):
            load_settings()


def test_a_log_line_is_one_object_without_secrets():
    message = "cannot fetch https://user:hunter2@media.example/a.mp4?sig=hunter2"
    record = logging.LogRecord("facesift", logging.ERROR, "", 0, message, None, None)
    record.exc_info = (OSError, OSError(message), None)
    with logs.about('a"\n\x1b[2J'):
        line = logs.JsonFormatter().format(record)
    assert line.isprintable() and "hunter2" not in line
    assert json.loads(line)["video_id"] == 'a"\n\x1b[2J'


def test_the_client_imports_neither_torch_nor_the_decoder():
    code = "import sys, facesift.worker.client; print(*{'torch', 'av', 'cv2'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


def test_the_schemas_and_the_settings_page_are_those_of_the_code():
    stale = [path.name for path, text in generated().items() if path.read_text("utf-8") != text]
    assert not stale, "run `make generate`"
