import cv2
import numpy as np
import pytest
from facenet_pytorch import MTCNN

from facesift.models.mtcnn import WINDOW
from facesift.worker.faces import Picture, overlaps
from facesift.worker.faces.pyramid import pyramid
from tests import clips


def still(who="astronaut", size=(320, 240), face=0.4):
    return clips.portrait(who, 0.1, size, face=face)[0]


def test_finds_what_stock_mtcnn_finds(pipeline):
    (image,) = clips.tile([still("astronaut")], [still("hopper", face=0.25)])
    boxes, _, landmarks = MTCNN(keep_all=True).detect(image, landmarks=True)
    faces = pipeline.finder.find(image)
    assert len(faces) == len(boxes) == 2
    for face in faces:
        nearest = overlaps(face.box, boxes.astype(float)).argmax()
        assert np.abs(face.landmarks - landmarks[nearest].astype(float)).max() < 0.06 * face.size


@pytest.mark.parametrize(("size", "face"), [((1920, 1080), 0.04), ((200, 200), 1.0)])
def test_finds_a_distant_face_and_a_close_up(pipeline, size, face):
    assert len(pipeline.finder.find(still(size=size, face=face))) == 1


@pytest.mark.parametrize("shape", [(1, 1), (7, 900), (900, 17), (33, 33), (240, 320)])
def test_a_picture_of_any_size_may_hold_no_face(pipeline, shape):
    image = cv2.resize(clips.scenery(0.1)[0], shape[::-1])
    assert pipeline.finder.find(image) == []


def test_a_followed_face_gets_the_landmarks_of_a_still(pipeline):
    image = still()
    (before,) = pipeline.finder.find(np.roll(image, (9, -14), (0, 1)))
    (followed,) = pipeline.finder.follow(Picture(image), [before])
    (found,) = pipeline.finder.find(image)
    assert np.abs(followed.landmarks - found.landmarks).max() < 0.02 * found.size


def test_a_face_is_followed_as_it_tilts(pipeline):
    image = still()
    face = upright = pipeline.finder.find(image)[0]
    for degrees in range(15, 76, 15):
        turn = cv2.getRotationMatrix2D((160, 120), degrees, 1)
        (face,) = pipeline.finder.follow(Picture(cv2.warpAffine(image, turn, (320, 240))), [face])
    expected = upright.landmarks @ turn[:, :2].T + turn[:, 2]
    assert np.abs(face.landmarks - expected).max() < 0.05 * face.size


def test_each_cell_of_the_pyramid_sees_the_window_that_it_claims():
    height, width = 203, 311
    ys, xs = np.indices((height, width))
    ramps = np.dstack([xs * 0.8, ys * 1.2, xs * 0]).astype(np.uint8)
    layout = pyramid(height, width, 2)
    tiles, cells = layout.tiles(Picture(ramps)), np.argwhere(layout.sides > 0)
    assert len(np.unique(layout.sides)) > 8
    for tile, y, x in cells[::7]:
        middle = tiles[tile, 2 * y : 2 * y + WINDOW, 2 * x : 2 * x + WINDOW][5:7, 5:7]
        seen_x, seen_y, _ = middle.mean(axis=(0, 1))
        assert abs(seen_x / 0.8 + 1j * seen_y / 1.2 - layout.centres[tile, y, x]) < 3
