"""What a camera, an editor and a platform do to footage, done alike to the real and the fake.

Everything here happens to genuine videos, so none of it may become a sign of forgery.
"""

from collections.abc import Sequence
from fractions import Fraction

import av
import cv2
import numpy as np
from numpy.random import Generator

from facesift.models.crop import Floats, Image
from facesift.training.synthesis import masks
from facesift.training.synthesis.canvas import (
    GRID,
    MIDDLE,
    SIDE,
    Face,
    Pixels,
    blur,
    displace,
    grey,
    log_uniform,
    mix,
    resize,
    sharpen,
    smooth_noise,
    smooth_skin,
    speech,
    spoken,
    to_bytes,
)

VIDEO, MOVING = 0.75, 0.55
"""The shares of uploads that are held as video, and as video in which the head has just moved."""


def filmed(rng: Generator, face: Face) -> Face:
    """The face as it might be before anyone forges it: retouched, noisy or already compressed."""
    # Photographs seldom catch a mouth in mid-word, and video seldom catches anything else.
    pixels = (spoken(rng, face) if rng.random() < 0.2 else face).pixels
    if rng.random() < 0.5:
        # Broadcast footage is better exposed than snapshots are.
        brightest = np.quantile(pixels[MIDDLE][::4, ::4].max(axis=2), 0.9) + 1
        pixels = pixels * float(np.clip(rng.uniform(170, 290) / brightest, 0.8, 2))
    if rng.random() < 0.15:
        # A jaw in motion is softer than the rest of the face, just as a lip-synced one is.
        moving = _streaked(pixels, rng.integers(-1, 2).item(), rng.integers(1, 5).item())
        pixels = mix(pixels, moving, blur(masks.mouth(rng, face.landmarks), 8).clip(0, 1))
    if rng.random() < 0.25:
        # So is a part in shadow, once a codec has been over it.
        shade = smooth_noise(rng, 3, 1) * 0.3 - GRID[..., 1] / SIDE * rng.uniform(0, 1)
        pixels = pixels * np.exp(np.minimum(shade, 0.1))[..., None]
    if rng.random() < 0.1:
        # A hard shadow, as from a hand or a microphone, leaves next to no detail.
        pixels = mix(pixels, pixels * float(rng.uniform(0.1, 0.5)), blur(masks.obstacle(rng), 4))
    if rng.random() < 0.08:
        pixels = smooth_skin(pixels, rng.uniform(3, 10), rng.integers(2, 5).item())
    if rng.random() < 0.1:
        pixels = mix(blur(pixels, rng.uniform(1, 5)), pixels, masks.head(rng, face.landmarks))
    if rng.random() < 0.22:
        pixels = _on_location(rng, Face(pixels, face.landmarks))
    if rng.random() < 0.2:
        pixels = pixels + smooth_noise(rng, rng.integers(80, SIDE).item(), 3) * rng.uniform(1, 4)
    if rng.random() < 0.45:
        # Forgers start from video, whose codec has already taken the grain out of the skin.
        (pixels,) = recompressed(rng, [pixels], rng.uniform(0.5, 1.25), rng.uniform(0.3, 1))
    return Face(pixels.clip(0, 255), face.landmarks)


def recompressed(rng: Generator, frames: list[Pixels], scale: float, loss: float) -> list[Pixels]:
    """The canvases after being held as video at `scale` times their side."""
    side = 2 * round(SIDE / 2 * scale)
    film = through_video_codec(rng, [to_bytes(resize(frame, side)) for frame in frames], loss)
    return [resize(frame.astype(np.float32), SIDE, cv2.INTER_CUBIC) for frame in film]


def _on_location(rng: Generator, face: Face) -> Pixels:
    """The head before a sky or a studio's graphics, and often dim and hazy against their light."""
    shapes = np.tanh(smooth_noise(rng, rng.integers(2, 12).item(), 3) * rng.uniform(1, 20))
    colour = shapes[..., :1] + (shapes - shapes[..., :1]) * rng.uniform(0, 0.8)
    head, backlit = face.pixels, rng.random() < 0.6
    if backlit:
        faded = head + (grey(head) - head) * rng.uniform(0, 0.6)
        head = faded * rng.uniform(0.3, 0.75) + rng.uniform(0, 45) * rng.normal(1, 0.1, 3)
    scenery = (255 if backlit else rng.uniform(60, 200)) + colour * rng.uniform(20, 150)
    scenery, head = (each.clip(0, 255).astype(np.float32) for each in (scenery, head))
    return mix(scenery, head, masks.head(rng, face.landmarks))


def uploaded(rng: Generator, clip: Sequence[Pixels], face: Face, damage: float) -> list[Image]:
    """The clip after an edit, a rescale and compression; `damage` runs from 0 to 1.

    A real clip and its forgery each come here alone, with equal generators. Laid side by side, they
    could be told apart by their edges and by where the codec's blocks fall.
    """
    kind, lead = rng.random(), []
    if kind < MOVING:
        # A codec keeps what stands still and smears what moves, above all the mouth.
        step = _stirring(rng, face)
        lead = [displace(clip[0], step * back) for back in (2, 1)]
    side = 2 * round(SIDE / 2 * 0.3**damage)
    stack = _edited(rng, np.vstack([resize(frame, side) for frame in (*lead, *clip)]))
    film = list(to_bytes(stack).reshape(-1, side, side, 3))
    if kind < VIDEO:
        loss = rng.beta(1.2, 2) if rng.random() < 0.7 else rng.uniform(0.65, 1.1)
        film = through_video_codec(rng, film, loss, rng.uniform(1.4, 3.5) if lead else 1.4)
    elif kind < VIDEO + 0.1:
        quality = [cv2.IMWRITE_JPEG_QUALITY, rng.integers(55, 96).item()]
        coded = (cv2.imencode(".jpg", frame, quality)[1] for frame in film)
        film = [np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR), np.uint8) for data in coded]
    return film[len(lead) :]


def _stirring(rng: Generator, face: Face) -> Pixels:
    """The flow from one frame to the next, of someone who speaks before a steady camera."""
    sway = (rng.normal(0, 1, 2) + smooth_noise(rng, 4, 2) * 0.4) * log_uniform(rng, 0.3, 2.5)
    head = masks.head(rng, face.landmarks)[..., None]
    return sway * head + speech(rng, face.landmarks) * rng.uniform(0, 1)


def _edited(rng: Generator, stack: Pixels) -> Pixels:
    side = stack.shape[1]
    if rng.random() < 0.7:
        stack = cv2.transform(stack, _grade(rng))
    kind = rng.random()
    if kind < 0.12:
        stack = blur(stack, rng.uniform(0.5, 1.3))
    elif kind < 0.2:
        stack = _streaked(stack, *rng.integers(-3, 4, 2).tolist())
    elif kind < 0.4:
        stack = sharpen(stack, rng.uniform(0.7, 2), rng.uniform(0.2, 1.1))
    if rng.random() < 0.04:
        # Each conversion between formats may leave the colours a little beside their edges.
        luma = grey(stack)
        stack = luma + np.roll(stack - luma, rng.integers(-2, 3, 2), axis=(0, 1))
    if rng.random() < 0.12:
        stack = stack + rng.standard_normal(stack.shape, np.float32) * rng.uniform(1, 5)
    if rng.random() < 0.05:
        # A caption or a logo in front of the face.
        x, y = (rng.uniform(0, 0.9, 2) * side).astype(int)
        width, height = (rng.uniform((0.1, 0.06), (0.5, 0.25)) * side).astype(int)
        stack.reshape(-1, side, side, 3)[:, y : y + height, x : x + width] = rng.uniform(0, 255, 3)
    return stack


def _streaked(pixels: Pixels, x: int, y: int) -> Pixels:
    """Motion blur, by up to five pixels each way."""
    streak = np.zeros((11, 11), np.float32)
    cv2.line(streak, (5 - x, 5 - y), (5 + x, 5 + y), (1.0,))
    return cv2.filter2D(pixels, -1, streak / streak.sum())


def _grade(rng: Generator) -> Floats:
    """A 3x4 colour matrix: saturation, white balance, contrast and brightness."""
    saturation = 0 if rng.random() < 0.04 else rng.uniform(0.65, 1.4)
    gains = rng.normal(1, 0.05, (3, 1)) * (rng.uniform(0.75, 1.2) if rng.random() < 0.9 else 0.45)
    matrix = gains * (np.eye(3) * saturation + (1 - saturation) / 3)
    return np.column_stack([matrix, np.full(3, rng.uniform(-12, 20))])


def through_video_codec(
    rng: Generator, film: list[Image], loss: float, keyframe: float = 1.4
) -> list[Image]:
    """`loss` runs from 0, invisible, to 1, a heavily compressed upload.

    H.264 quantises the first frame `keyframe` times as finely as the rest.
    """
    if rng.random() < 0.88:
        names = ("libx264", "h264")
        options = {"preset": "veryfast", "qp": round(18 + 22 * loss), "i_qfactor": 1 / keyframe}
    else:
        level = round(15 + 40 * loss)
        names = ("libvpx-vp9", "vp9")
        options = {"deadline": "realtime", "cpu-used": 8, "crf": level, "b": 0}
    encoder = av.CodecContext.create(names[0], "w")
    decoder = av.CodecContext.create(names[1], "r")
    assert isinstance(encoder, av.VideoCodecContext) and isinstance(decoder, av.VideoCodecContext)
    encoder.height, encoder.width = film[0].shape[:2]
    encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, 25)
    encoder.options = {name: str(value) for name, value in options.items()}
    encoder.thread_count = decoder.thread_count = 1
    frames = [av.VideoFrame.from_ndarray(picture, format="rgb24") for picture in film]
    packets = [packet for frame in [*frames, None] for packet in encoder.encode(frame)]
    decoded = [frame for packet in [*packets, None] for frame in decoder.decode(packet)]
    return [np.asarray(frame.to_ndarray(format="rgb24"), np.uint8) for frame in decoded]
