import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesift.schemas.job import Job
from facesift.worker.delivery.records import Origin, encode, parse

ORIGIN = Origin(3, 7, 1000)
VIDEO = ("content-type", b"video/mp4")

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.floats(-1e9, 1e9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)
jobs = st.builds(
    Job,
    video_id=st.text(min_size=1),
    sequence=st.none() | st.integers(0, 2**31 - 1),
    final=st.booleans(),
    policy=st.text(min_size=1),
    metadata=st.dictionaries(st.text(), values, max_size=3),
)
names = st.sampled_from([*Job.model_fields, "content-type"])
near_jobs = st.dictionaries(names, values).map(lambda fields: json.dumps(fields).encode())
headers = st.lists(st.just(VIDEO) | st.tuples(names, st.none() | st.binary() | near_jobs))


@given(st.none() | st.binary(), st.none() | st.binary() | near_jobs, headers)
def test_any_record_becomes_a_job_with_a_video_or_says_why_not(key, value, headers):
    task = parse(ORIGIN, key, value, headers)
    assert Job.model_validate_json(task.job.model_dump_json()) == task.job
    assert task.malformed or task.job.uri or task.content or task.job.final


@given(jobs, st.binary(min_size=1))
def test_a_job_survives_both_forms_of_record(job, content):
    key = job.video_id.encode()
    task = parse(ORIGIN, key, *encode(job, content))
    assert (task.job, task.content, task.malformed) == (job, content, None)
    job.uri = "s3://uploads/a.mp4"
    assert parse(ORIGIN, key, *encode(job)).job == job


def test_what_other_clients_write_is_understood():
    text = b'{"video_id": "v", "uri": "file:///a", "metadata": null, "policy": null, "new": 1}\r\n'
    assert parse(ORIGIN, None, codecs.BOM_UTF8 + text, []).job == Job(video_id="v", uri="file:///a")
    headers = [("Content-Type", b"Video/MP2T"), ("Sequence", b"2"), ("final", b"True"), ("x", None)]
    assert parse(ORIGIN, b"v", b"G", headers).job == Job(video_id="v", sequence=2, final=True)


@pytest.mark.parametrize(
    ("key", "value", "headers", "video_id", "cause"),
    [
        (b"k", b"\0\0\0\x18ftyp", [], "k", "content-type"),
        (None, None, [], "record-3-7-1000", "not JSON"),
        (None, b"[1]", [], "record-3-7-1000", "the record"),
        (b"k", b'{"video_id": "v"}', [], "v", "neither a `uri`"),
        (b"k", b'{"video_id": "v", "uri": "x", "sequence": -1}', [], "v", "sequence"),
        (b"k", b'{"video_id": "v", "uri": "x", "schema_version": 2}', [], "v", "schema_version"),
        (None, b"G", [VIDEO], "record-3-7-1000", "key"),
        (b"k", b"G", [VIDEO, ("sequence", b"one")], "k", "`sequence` header"),
        (b"k", b"G", [VIDEO, ("metadata", b'{"a": "%s"}' % (b"x" * 70_000))], "k", "65536 bytes"),
        (b"k", b"G", [VIDEO, ("metadata", b'{"a":' * 99 + b"1" + b"}" * 99)], "k", "levels deep"),
    ],
    ids=range(10),
)
def test_a_malformed_record_names_its_video_and_the_cause(key, value, headers, video_id, cause):
    task = parse(ORIGIN, key, value, headers)
    assert task.job.video_id == video_id
    assert cause in task.malformed.message
