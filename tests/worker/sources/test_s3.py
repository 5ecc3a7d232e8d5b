import json
import time
from contextlib import suppress

import pytest
from botocore.exceptions import BotoCoreError, ClientError

from deploy.stack import HOST, Server, free_port
from facesift.worker.errors import OutageError
from facesift.worker.pipeline import Pipeline
from facesift.worker.report.evidence import EvidenceWriter
from facesift.worker.settings import Settings
from facesift.worker.settings.inputs import InputSettings
from facesift.worker.sources import put, s3
from tests.services import need
from tests.worker.media.reading import refused
from tests.worker.report.cases import result
from tests.worker.sources.fetching import get


@pytest.fixture
def seaweed(tmp_path):
    keys = [{"accessKey": "moderation", "secretKey": "correct-horse"}]
    identity = {"name": "moderation", "credentials": keys, "actions": ["Admin", "Read", "Write"]}
    (tmp_path / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = ("master", "volume", "filer", "s3")
    ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
    options = (
        f"server -dir=. -ip={HOST} -s3 -s3.config=s3.json -s3.port.iceberg=0 -volume.max=20 "
        "-master.volumeSizeLimitMB=8 -master.telemetry=false"
    )
    command = [need("weed"), *options.split(), *(f"-{k}={port}" for k, port in ports.items())]
    with Server(command, tmp_path, ports["s3.port"]) as server:
        server.url = f"http://{HOST}:{server.port}"
        client = s3._client(InputSettings(s3_endpoint_url=server.url))
        for _ in range(100):
            with suppress(ClientError, BotoCoreError):
                client.create_bucket(Bucket="uploads")
                break
            time.sleep(0.1)
        client.create_bucket(Bucket="private")
        yield server


def test_against_a_real_server(seaweed, monkeypatch):
    store = {"s3_endpoint_url": seaweed.url, "allowed_buckets": ["uploads"]}
    uri, video = "s3://uploads/été/a b+c%20?.mp4", bytes(range(256)) * 5000
    put(uri, video, InputSettings(**store))
    put("s3://private/secret", b"secret", InputSettings(**store))

    assert get(uri, **store) == video

    settings = Settings(evidence_uri="s3://uploads/evidence", **store)
    pipeline = Pipeline(settings)
    writer = EvidenceWriter(settings, pipeline.bundle, pipeline.runtime)
    link = writer.attach(*result("v", [6, 6, 6]), None).report_uri
    assert b'<article class="fake"' in get(link, **store)

    with refused("too_large"):
        get(uri, max_bytes=1000, **store)
    for other, code in {
        "s3://uploads/missing": "not_found",
        "s3://private/secret": "not_allowed",
        "s3://uploads/../private/secret": "bad_uri",
        "s3://uploads": "bad_uri",
    }.items():
        with refused(code):
            get(other, **store)

    with monkeypatch.context() as patch, pytest.raises(OutageError, match="credentials"):
        patch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
        s3._connect.cache_clear()
        get(uri, **store)

    seaweed.stop()
    for _ in range(2):
        with pytest.raises(OutageError):
            get(uri, max_outage_s=0, **store)
    with pytest.raises(OutageError):
        put(uri, video, InputSettings(**store))


def test_passing_failures_are_retried_and_a_broken_object_is_the_jobs_fault(serve):
    server = serve()
    store = {"s3_endpoint_url": server.url, "allowed_buckets": ["uploads"]}
    server.replies["/uploads/a"] = [(503,), (200, b"vid", {"content-length": 5}), (200, b"video")]
    assert get("s3://uploads/a", **store) == b"video"
    server.replies["/uploads/a"] = [(500,)]
    with refused("fetch_failed"):
        get("s3://uploads/a", **store)
    server.replies["/uploads"] = [(500,)]
    with pytest.raises(OutageError):
        get("s3://uploads/a", **store)


def test_missing_credentials_pause_work_until_they_are_there(serve, monkeypatch):
    server = serve()
    store = {"s3_endpoint_url": server.url, "allowed_buckets": ["uploads"]}
    server.replies["/uploads/a"] = [(200, b"video")]
    with monkeypatch.context() as patch, pytest.raises(OutageError, match="AWS_ACCESS_KEY_ID"):
        patch.delenv("AWS_ACCESS_KEY_ID")
        get("s3://uploads/a", **store)
    assert get("s3://uploads/a", **store) == b"video"
