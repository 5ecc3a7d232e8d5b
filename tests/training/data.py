"""Small datasets for the training tests, and a way to run the command."""

import json

import numpy as np
from typer.testing import CliRunner

from deploy.samples import picture
from facesift.models.crop import warp
from facesift.training import prepared
from facesift.training.cli import app

BOX = np.array([14.0, 12, 50, 52])
LANDMARKS = np.array([[24.0, 27], [40, 27], [32, 35], [25, 43], [39, 43]])


def run(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def tinted(image):
    """The tests' forgery: one that a network learns in a few steps, and MTCNN still follows."""
    return (image * (0.7, 1, 0.7)).astype(np.uint8)


def face(rng, fake):
    image, (left, top, right, bottom) = picture(str(rng.choice(["astronaut", "hopper"])))
    scale = 40 / (bottom - top)
    shift = 32 - np.array([left + right, top + bottom]) / 2 * scale + rng.normal(0, 1, 2)
    image = warp(image, np.column_stack([np.eye(2) * scale, shift]), 64)
    return tinted(image) if fake else image


def write_prepared(folder, splits=("train", "val", "test"), labels=(0, 1, 0, 1), faces=4):
    """Prepared data made without the pipeline: in each split, a video for each of `labels`."""
    rng = np.random.default_rng(0)
    folder.mkdir()
    (folder / prepared.HEADER).write_text(json.dumps({"format_version": 1}))
    lines = []
    for split in splits:
        for number, label in enumerate(labels):
            name, data, track = f"{split}{number}", b"", []
            for index in range(faces):
                jpeg, points = prepared.encode_region(face(rng, label), BOX, LANDMARKS)
                place = {"offset": len(data), "length": len(jpeg)}
                track.append(prepared.StoredFace(time_s=index / 3, points=points, **place))
                data += jpeg
            (folder / name).write_bytes(data)
            facts = {"set": "toy", "method": "tint" * label, "group": name, "split": split}
            entry = prepared.Entry(video=name, label=label, file=name, tracks=[track], **facts)
            lines.append(entry.model_dump_json() + "\n")
    (folder / prepared.INDEX).write_text("".join(lines))
    return folder
