import base64
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
import torch

from facesift.models.runtime import EngineError
from facesift.schemas.verdict import Decision, Reason
from facesift.worker.errors import OutageError
from facesift.worker.report import wording
from facesift.worker.report.exhibits import MAX_EXHIBITS
from facesift.worker.report.pictures import FACES_IF_FLAGGED, Illustrator, choose, heat
from tests.worker.report import cases


def test_exhibits_follow_the_evidence(result):
    verdict, exhibits = result("v", [1, 5, 0, 3, 2, 4])
    assert [held.time_s for held in exhibits.faces] == [1.5, 5.5, 3.5]
    assert [sighting.time_s for sighting in verdict.people[0].evidence] == [1.5, 5.5, 3.5]
    face = exhibits.faces[0].face()
    assert np.abs(face.astype(int) - cases.face(len(face))).mean() < 1.5


def test_a_crowd_keeps_its_most_suspicious_faces(result):
    verdict, exhibits = result("v", *[[-3, -3, -3]] * 20, [6, 6, 6])
    assert len(exhibits.faces) == MAX_EXHIBITS
    people = [exhibit.person for _, exhibit in choose(verdict, exhibits)]
    assert people[:3] == [20, 20, 20]
    assert len(set(people[3:])) == len(people[3:]) <= FACES_IF_FLAGGED - 3


def test_heat_marks_the_forged_place_and_leaves_a_genuine_face_dark():
    logits = np.full((4, 4), -2.0)
    assert heat(logits).max() < 10
    logits[3, 1] = 0.5
    faint = heat(logits).sum(axis=2)
    logits[3, 1] = 9
    strong = heat(logits).sum(axis=2)
    assert strong.argmax() == 3 * 4 + 1
    assert strong.max() > 3 * faint.max()


def test_the_map_is_cores_class_activation_map(pipeline, result):
    verdict, exhibits = result("v", [5])
    (picture,) = Illustrator(pipeline.bundle, pipeline.runtime).pictures(verdict, exhibits)
    png = base64.b64decode(picture.heat_uri.partition(",")[2])
    with torch.no_grad():
        face = torch.from_numpy(exhibits.faces[0].face())
        logits = pipeline.bundle.network().activation_map(face[None])[0].numpy()
    drawn = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)
    assert np.abs(drawn.astype(int) - heat(logits)).mean() < 3


def test_a_face_cut_for_another_model_is_shown_without_a_map(pipeline, result):
    illustrator = Illustrator(pipeline.bundle, pipeline.runtime)
    (picture,) = illustrator.pictures(*result("v", [5], size=50))
    assert picture.face_uri
    assert picture.heat_uri is None


def test_a_lost_device_is_an_outage_and_not_the_videos_fault(pipeline, result):
    runtime = Mock(load=lambda graph: Mock(side_effect=EngineError("the GPU is gone")))
    with pytest.raises(OutageError, match="the GPU is gone"):
        Illustrator(pipeline.bundle, runtime).pictures(*result("v", [5]))


def test_every_code_has_words():
    assert set(wording.REASONS) == set(Reason)
    assert set(wording.DECISIONS) == set(Decision)


def test_times_read_as_in_a_player():
    assert [wording.clock(s) for s in (0, 6.9, 750, 3723)] == ["0:00", "0:07", "12:30", "1:02:03"]
