from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesift.schemas.manifest import Architecture, Crop
from facesift.schemas.verdict import Reason
from facesift.worker.engines import Engines
from facesift.worker.faces import Picture
from facesift.worker.media import Frame
from facesift.worker.settings import Settings
from facesift.worker.timings import Timings
from facesift.worker.tracking import Scene, Tracker, looks
from facesift.worker.triplets import Sample, Triplets
from tests import clips

ENGINES = Engines(Settings())


def portrait(who="astronaut", seconds=2, **options):
    return clips.portrait(who, seconds, fps=3, **options)


def track(images, **settings):
    """For each frame its (track, person) pairs from left to right, and the reasons."""
    tracker, scene, reasons = Tracker(Settings(**settings), ENGINES, Timings()), Scene(), set()
    frames = []
    for index, image in enumerate(images):
        seen = tracker.step(scene, Frame(index / 3, 0, image), index / 3, reasons)
        frames.append([(s.track, s.person) for s in sorted(seen, key=lambda s: s.box[0])])
    return frames, reasons


def test_a_cut_ends_a_track_and_the_person_is_recognised_later():
    frames, reasons = track(portrait() + portrait("hopper") + portrait())
    assert frames == [[(0, 0)]] * 6 + [[(1, 1)]] * 6 + [[(2, 0)]] * 6
    assert not reasons


def test_a_cut_ends_a_track_even_if_the_face_stays_put():
    other_set = [255 - image for image in portrait()]
    for image, original in zip(other_set, portrait(), strict=True):
        image[55:185, 105:215] = original[55:185, 105:215]
    frames, _ = track(portrait() + other_set)
    assert frames == [[(0, 0)]] * 6 + [[(1, 0)]] * 6


def test_a_track_does_not_pass_to_a_face_that_replaces_it_in_one_tile():
    backdrop = [clips.scenery(4, fps=3)] * 3
    frames, _ = track(clips.tile(portrait() + portrait("hopper"), *backdrop))
    assert frames == [[(0, 0)]] * 6 + [[(1, 1)]] * 6


def test_two_faces_in_a_frame_are_two_people_even_if_identical():
    frames, _ = track(clips.tile(portrait(), portrait()))
    assert all(frame == frames[0] for frame in frames)
    assert len({person for _, person in frames[0]}) == 2


def test_a_face_that_enters_is_found_within_a_second():
    nobody = clips.scenery(4, fps=3)
    frames, _ = track(clips.tile(nobody[:4] + portrait("hopper"), *[portrait(seconds=10 / 3)] * 3))
    assert [len(frame) for frame in frames[:4] + frames[6:]] == [3] * 4 + [4] * 4


def test_a_face_that_is_covered_for_a_moment_keeps_its_track():
    images = [image.copy() for image in portrait()]
    images[2][70:170, 120:200] = 128
    frames, _ = track(images)
    assert frames == [[(0, 0)]] * 2 + [[]] + [[(0, 0)]] * 3


def test_a_small_face_is_reported_and_is_nobody():
    assert track(portrait(face=0.12)) == ([[]] * 6, {Reason.FACES_TOO_SMALL})


def test_a_poor_face_is_reported_unless_it_is_so_for_only_a_moment(monkeypatch):
    monkeypatch.setattr(looks, "MIN_CONTRAST", 35)
    bright, dim = portrait(seconds=1), [image // 8 * 5 for image in portrait(seconds=1)]
    assert track(dim) == ([[]] * 3, {Reason.FACES_TOO_POOR})
    assert track(bright + dim) == ([[(0, 0)]] * 6, {Reason.FACES_TOO_POOR})
    assert track(bright + dim[:2] + bright) == ([[(0, 0)]] * 8, set())


def test_a_face_is_unfit_in_the_dark_in_full_profile_or_when_doubtful():
    (image,) = portrait(seconds=1 / 3)
    (face,) = ENGINES.finder().find(image)

    def flaw(image, face):
        return looks.flaw(picture := Picture(image), face, looks.look(picture, face), 40)

    profile = replace(face, landmarks=(face.landmarks * (0.1, 1) + (144, 0)).astype(np.float32))
    assert flaw(image, face) is flaw(image // 5, face) is None
    unfit = [
        flaw(image // 40, face),
        flaw(image, profile),
        flaw(image, replace(face, confidence=0.8)),
    ]
    assert unfit == [Reason.FACES_TOO_POOR] * 3


def test_beyond_the_limit_the_largest_faces_are_kept_and_the_rest_reported():
    frames, reasons = track(clips.tile(portrait(face=0.3), portrait("hopper")), max_faces=1)
    assert (frames, reasons) == ([[(0, 0)]] * 6, {Reason.TOO_MANY_FACES})


@pytest.mark.parametrize("length", [1, 3, 4])
@given(st.lists(st.sets(st.integers(0, 2)), max_size=20), st.booleans())
def test_each_face_is_scored_once_among_consecutive_faces_of_its_track(length, frames, skim):
    architecture = Architecture(backbone="tiny", frames=length, crop=Crop(size=1), core=True)
    triplets, scored = Triplets(), []
    for time, tracks in enumerate([*frames, set()]):
        samples = {
            n: Sample(person=n, time_s=time, box=(0, 0, 1, 1), pixels=bytes([n, time, 0]))
            for n in tracks
        }
        due = triplets.add(samples, architecture, skim)
        for triplet in [each for one in due for each in (one.passed, one) if each]:
            owners, times, _ = triplet.faces.reshape(length, 3).T.tolist()
            assert len(set(owners)) == 1
            assert set(np.diff(times)) <= {0, 1}
            assert all(times[i] == sample.time_s for i, sample in triplet.fresh.items())
            scored += [(sample.time_s, sample.person) for sample in triplet.fresh.values()]
    assert sorted(scored) == sorted((time, n) for time, tracks in enumerate(frames) for n in tracks)
    assert not (triplets.recent or triplets.waiting)
