import pytest
from pydantic import ValidationError

from facesift.schemas.job import Job
from facesift.schemas.manifest import Thresholds
from facesift.worker.errors import OutageError
from facesift.worker.pipeline import Pipeline
from facesift.worker.report.evidence import EvidenceWriter
from facesift.worker.settings import Settings
from facesift.worker.sources.local import path_of
from facesift.worker.state import StreamState
from tests import clips


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "pages #1"


@pytest.fixture
def writer(pipeline, folder):
    return EvidenceWriter(Settings(evidence_uri=str(folder)), pipeline.bundle, pipeline.runtime)


def test_no_face_is_kept_or_written_by_default(pipeline, result, tmp_path):
    plain = Pipeline(Settings())
    video = clips.write(tmp_path / "v.mp4", clips.portrait(seconds=1))
    *_, state = plain.advance(StreamState(), video, final=True)
    assert state.records
    assert state.exhibits.faces == []
    writer = EvidenceWriter(Settings(), plain.bundle, plain.runtime)
    assert writer.attach(*result("v", [6, 6, 6]), None).report_uri is None


def test_only_flagged_verdicts_get_a_page(writer, result, folder):
    assert writer.attach(*result("clear", [-5, -5, -5]), None).report_uri is None
    assert not folder.exists()
    for logit, decision in ((6, "fake"), (1, "review")):
        verdict = writer.attach(*result("../../v", [logit] * 3, metadata={"user": 7}), None)
        page = path_of(verdict.report_uri)
        assert page.parent == folder
        assert f'<article class="{decision}"' in page.read_text(encoding="utf-8")


def test_a_replay_writes_the_same_page_and_a_rival_another(writer, result):
    first = writer.attach(*result("v", [6, 6, 6]), None)
    page = path_of(first.report_uri).read_bytes()
    assert writer.attach(*result("v", [6, 6, 6]), None) == first
    assert writer.attach(*result("v", [5, 5, 5]), None).report_uri != first.report_uri
    assert path_of(first.report_uri).read_bytes() == page


def test_a_stream_gets_a_new_page_only_for_new_findings_and_at_its_end(writer, result, folder):
    logits, previous, links = [6, 6, 6, 5, 5, 7, 5, 5], None, []
    for seconds in range(3, 9):
        current = result("v", logits[:seconds], sequence=seconds, final=seconds == 8)
        previous = writer.attach(*current, previous)
        links.append(previous.report_uri)
    assert [links.index(link) for link in links] == [0, 0, 0, 3, 3, 5]
    assert len(list(folder.iterdir())) == 3


def test_a_streams_last_page_shows_faces_from_segments_that_are_gone(writer, folder, tmp_path):
    flag_all = {"default": Thresholds(review=0, fake=1)}
    pipeline = Pipeline(Settings(evidence_uri=str(folder), policies=flag_all))
    state = StreamState()
    for final, frames in ((False, clips.portrait(seconds=2)), (True, clips.scenery(seconds=1))):
        segment = clips.write(tmp_path / "segment.ts", frames)
        *_, state = pipeline.advance(state, segment, final=final)
        state = StreamState.from_bytes(state.to_bytes())
    verdict = pipeline.verdict(state, Job(video_id="live"), "id", True)
    page = path_of(writer.attach(verdict, state.exhibits, None).report_uri).read_bytes()
    assert page.count(b'class="heat"') == len(verdict.people[0].evidence) > 0


def test_a_place_that_cannot_be_written_is_an_outage(writer, result, folder):
    folder.write_text("a file")
    with pytest.raises(OutageError, match="Cannot write"):
        writer.attach(*result("v", [6, 6, 6]), None)


def test_the_place_is_a_folder_or_a_bucket(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Settings(evidence_uri="pages/").evidence_uri == (tmp_path / "pages").as_uri()
    assert Settings(evidence_uri="s3://bucket/pages/").evidence_uri == "s3://bucket/pages"
    assert Settings(evidence_uri="").evidence_uri is None
    with pytest.raises(ValidationError, match="give a folder"):
        Settings(evidence_uri="gs://bucket")
