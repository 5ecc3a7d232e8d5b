import cv2
import numpy as np
import pytest
from skimage.data import astronaut

from facesift.models.crop import warp


def shrinking(by, centre, size=64):
    matrix = cv2.getRotationMatrix2D(centre, 17, 1 / by)
    matrix[:, 2] += size / 2 - np.array(centre)
    return matrix


@pytest.mark.parametrize("by", [2.4, 3, 4.5, 7, 13])
@pytest.mark.parametrize("centre", [(250, 200), (10, 500)])
def test_a_large_face_is_cropped_as_if_every_pixel_were_averaged(by, centre):
    picture, matrix = astronaut()[:511, :509], shrinking(by, centre)
    enlarged = matrix * 16 + [0, 0, 7.5]
    large = cv2.warpAffine(picture, enlarged, (1024, 1024))
    expected = cv2.resize(large, (64, 64), interpolation=cv2.INTER_AREA)
    inside = cv2.warpAffine(np.ones(picture.shape[:2]), matrix, (64, 64)) > 0.99
    assert np.abs(warp(picture, matrix, 64) - expected.astype(int))[inside].mean() < 4.5


@pytest.mark.parametrize("shape", [(1, 1), (3, 2), (99, 301)])
@pytest.mark.parametrize("centre", [(0, 0), (-900, 2000), (2000, -900)])
def test_what_lies_beyond_the_picture_takes_the_colour_of_its_edge(shape, centre):
    assert (warp(np.full((*shape, 3), 77, np.uint8), shrinking(7, centre), 64) == 77).all()


def test_a_large_face_keeps_its_place_to_a_hundredth_of_a_pixel():
    x, y = np.meshgrid(np.arange(512), np.arange(512))
    spot = (255 * np.exp(-((x - 231) ** 2 + (y - 277) ** 2) / 800)).astype(np.uint8)
    for by in (3, 4.5, 7):
        moments = cv2.moments(warp(spot, shrinking(by, (231, 277)), 64))
        centre = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
        assert centre == pytest.approx((32, 32), abs=0.01)


@pytest.mark.parametrize("by", [2.4, 3, 4.5, 7])
def test_fine_stripes_come_out_grey(by):
    stripes = np.tile(np.array([0, 255], np.uint8), (800, 400))
    assert warp(stripes, shrinking(by, (400, 400)), 64).std() < 3
