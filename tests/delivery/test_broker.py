import threading

import pytest
from kafka import KafkaAdminClient
from kafka.admin import UserScramCredentialUpsertion

from deploy.stack import free_port
from facesift.schemas.verdict import DetectorScores, Person, Span, Verdict
from facesift.worker.client import Client, Job
from facesift.worker.delivery import broker
from facesift.worker.delivery.entry import Answer
from facesift.worker.delivery.group import Group
from facesift.worker.delivery.publisher import Publisher
from facesift.worker.errors import OutageError, SetupError
from facesift.worker.settings import Settings
from tests.pool import eventually
from tests.services import PASSWORD, USER


@pytest.fixture
def secure(pool, kafka, certificate):
    def settings(protocol, **values):
        if protocol == "SSL":
            login = {"cert_file": certificate / "cert.pem", "key_file": certificate / "key.pem"}
        else:
            login = {"username": USER, "password": PASSWORD}
        values = {"ca_file": certificate / "cert.pem", **login, **values}
        values |= {"security_protocol": protocol, "bootstrap_servers": kafka.secure[protocol]}
        own = {f"kafka_{name}": value for name, value in values.items()}
        return Settings(_env_file=None, **pool.values | own)

    return settings


@pytest.mark.parametrize(
    ("protocol", "mechanism"),
    [("SASL_SSL", "PLAIN"), ("SASL_SSL", "SCRAM-SHA-512"), ("SSL", "PLAIN")],
)
def test_a_job_travels_over_tls(pool, secure, protocol, mechanism):
    if mechanism != "PLAIN":
        with KafkaAdminClient(**broker.options(pool.settings)) as admin:
            admin.alter_user_scram_credentials(
                [UserScramCredentialUpsertion(USER, mechanism, PASSWORD)]
            )
    settings = secure(protocol, sasl_mechanism=mechanism)
    with Client(settings) as client:
        client.submit(Job(video_id="v"), bytes(3_000_000))
    group = Group(settings, lambda _: None)
    (record,) = eventually(lambda: group.poll(1))
    group.close()
    assert (record.key, len(record.value)) == (b"v", 3_000_000)


@pytest.mark.parametrize(
    ("wrong", "fix"),
    [({"password": "wrong-horse"}, "_PASSWORD"), ({"ca_file": None}, "_CA_FILE")],
)
def test_a_wrong_password_or_an_unknown_authority_is_refused(secure, monkeypatch, wrong, fix):
    monkeypatch.setattr(broker, "CONNECT_TIMEOUT_MS", 2000)
    with pytest.raises(SetupError, match=fix) as refusal:
        Client(secure("SASL_SSL", **wrong))
    assert "horse" not in str(refusal.value)


@pytest.mark.parametrize("connect", [Client, broker.Producer, broker.consumer])
def test_a_client_that_reaches_no_broker_leaves_no_thread(connect, monkeypatch):
    monkeypatch.setattr(broker, "CONNECT_TIMEOUT_MS", 200)
    settings = Settings(_env_file=None, kafka_bootstrap_servers=f"127.0.0.1:{free_port()}")
    before = set(threading.enumerate())
    with pytest.raises(OutageError), broker.reaching(settings):
        connect(settings)
    assert set(threading.enumerate()) <= before


def test_a_verdict_too_large_for_its_topic_loses_detail_and_says_so(pool):
    topic = f"{pool.settings.verdicts_topic}.small"
    with KafkaAdminClient(**broker.options(pool.settings)) as admin:
        spec = {"num_partitions": 1, "configs": {"max.message.bytes": "4000"}}
        admin.create_topics({topic: spec}, wait_for_metadata=True)
    seen = [Span(start_s=n, end_s=n + 0.5) for n in range(100)]
    people = [
        Person(id=n, score=n / 100, scores=DetectorScores(), seen=seen, forged=[], evidence=[])
        for n in range(100)
    ]
    verdict = Verdict(verdict_id="1", video_id="v", decision="fake", score=0.99, people=people)
    producer = broker.Producer(pool.settings)
    publish = Publisher(pool.settings.model_copy(update={"verdicts_topic": topic}), producer)
    publish(Answer.of(verdict, verdict))
    producer.close()

    first, repeat = pool.records(topic)
    assert first.value == repeat.value
    short = Verdict.model_validate_json(first.value)
    assert (short.decision, short.score, short.reasons) == ("fake", 0.99, ["details_dropped"])
    assert (short.people[0].id, short.people[0].seen) == (99, [Span(start_s=0, end_s=99.5)])
    assert 1 < len(short.people) < 100
