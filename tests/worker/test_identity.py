import os
import subprocess
import sys

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesift.models.runtime import EngineError, open_runtime
from facesift.worker.errors import SetupError
from facesift.worker.identity import MAX_REMEMBERED, MAX_VIEWS, Embedder, Gallery
from facesift.worker.pipeline import Pipeline
from facesift.worker.settings import Settings
from tests import clips


def vector(*leading):
    values = np.zeros(8, np.float32)
    values[: len(leading)] = leading
    return values / np.linalg.norm(values)


ANN, BOB = vector(1), vector(0, 1)


def test_a_person_who_returns_keeps_their_id():
    gallery = Gallery()
    assert gallery.identify([ANN, BOB], set(), 0.5) == [0, 1]
    assert gallery.identify([vector(0, 0, 1), vector(0.2, 1)], set(), 0.5) == [2, 1]


def test_of_two_look_alikes_the_nearer_gets_the_person():
    gallery = Gallery()
    gallery.identify([ANN], set(), 0.5)
    assert gallery.identify([vector(1, 0.6), vector(1, 0.1)], set(), 0.5) == [1, 0]


def test_a_learnt_view_is_recognised():
    gallery, profile = Gallery(), vector(0.4, 1)
    gallery.identify([ANN], set(), 0.5)
    assert gallery.similarity(0, profile) < 0.5
    gallery.learn(0, profile)
    for _ in range(3000):
        gallery.learn(0, ANN)
    assert len(gallery.views[0]) == MAX_VIEWS
    assert gallery.similarity(0, profile) == pytest.approx(1, abs=1e-3)
    assert gallery.similarity(0, ANN) == pytest.approx(1, abs=1e-3)


@given(
    st.lists(st.tuples(st.lists(st.sampled_from([0, 1])), st.sets(st.integers(0, 3))), max_size=6)
)
def test_two_faces_in_one_frame_are_never_one_person(frames):
    gallery = Gallery()
    for faces, continuing in frames:
        present = continuing & gallery.views.keys()
        people = gallery.identify([(ANN, BOB)[face] for face in faces], present, 0.5)
        assert len({*people, *present}) == len(faces) + len(present)
        stored = msgpack.unpackb(msgpack.packb(gallery.model_dump()), strict_map_key=False)
        assert Gallery.model_validate(stored) == gallery


def test_a_full_gallery_forgets_whoever_was_seen_longest_ago():
    gallery = Gallery()
    gallery.identify([ANN, BOB], set(), 0.5)
    gallery.learn(0, ANN)
    gallery.identify([vector(0, 0, 1)] * (MAX_REMEMBERED - 1), set(), 0.5)
    assert len(gallery.views) == MAX_REMEMBERED
    assert gallery.identify([ANN, BOB], set(), 0.5) == [0, MAX_REMEMBERED + 1]


def test_forgetting_deletes_the_embeddings_and_reuses_no_id():
    gallery = Gallery()
    gallery.identify([ANN], set(), 0.5)
    gallery.forget()
    assert gallery.views == {}
    assert gallery.identify([ANN], set(), 0.5) == [1]


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(Settings())


def embed(embedder, pipeline, image):
    face = pipeline.finder.find(image)[0]
    return embedder.embed(image, face.box, face.landmarks)


def test_the_default_embedder_tells_people_apart_when_small_dim_and_mirrored(pipeline):
    embedder = pipeline.embedder
    clean, poor = [], []
    for who in ("astronaut", "hopper"):
        clean.append(embed(embedder, pipeline, clips.portrait(who, 0.1, face=0.6)[0]))
        small = clips.portrait(who, 1.0, face=0.22)[-1][:, ::-1] // 2
        poor.append(embed(embedder, pipeline, np.ascontiguousarray(small)))
    cosines = np.array(clean) @ np.array(poor).T
    assert np.linalg.norm(clean, axis=1) == pytest.approx(1)
    assert cosines.diagonal().min() > embedder.same_track
    assert max(cosines[0, 1], cosines[1, 0]) < embedder.same_person - 0.1


def test_a_warm_embedder_imports_no_torch():
    Embedder(Settings(), open_runtime("openvino", Settings().cache_dir))
    code = (
        "import sys; from facesift.worker.identity import *;"
        "from facesift.models.runtime import open_runtime;"
        "Embedder(Settings(), open_runtime('openvino', Settings().cache_dir));"
        "print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_facenet_gives_what_facenet_pytorch_gives_for_a_file_of_weights(tmp_path):
    import torch
    from facenet_pytorch import InceptionResnetV1, fixed_image_standardization

    from facesift.models.identity import embedder_graph

    # Laid out as the published files are: with a classifier, and in torch's older format.
    reference = InceptionResnetV1(classify=True, num_classes=5).eval()
    file = tmp_path / "facenet.pt"
    torch.save(reference.state_dict(), file, _use_new_zipfile_serialization=False)
    reference.classify = False
    face = torch.tensor(clips.portrait(seconds=0.1, size=(160, 160), face=0.9)[0])[None]
    expected = reference(fixed_image_standardization(face.permute(0, 3, 1, 2).float()))
    _, graph = embedder_graph("vggface2", file)
    torch.testing.assert_close(graph.build()(face), expected)

    torch.save({"last_linear.weight": reference.last_linear.weight}, file)
    with pytest.raises(EngineError, match="Missing key"):
        graph.build()


def test_facenet_without_its_download_names_the_setting(tmp_path, monkeypatch):
    def offline(*_):
        raise OSError("no network")

    monkeypatch.setenv("TORCH_HOME", os.fspath(tmp_path))
    monkeypatch.setattr("facenet_pytorch.models.inception_resnet_v1.download_url_to_file", offline)
    with pytest.raises(EngineError, match=r"no network.*FACESIFT_EMBEDDER_WEIGHTS"):
        Embedder(Settings(embedder="casia-webface"), open_runtime("eager", tmp_path))


@pytest.mark.parametrize("name", ["default", "vggface2"])
def test_a_missing_or_wrong_file_of_weights_is_refused(tmp_path, name):
    chosen = Settings(embedder=name, embedder_weights=tmp_path / "weights")
    with pytest.raises(SetupError, match="FACESIFT_EMBEDDER_WEIGHTS"):
        Embedder(chosen, open_runtime("eager", tmp_path))
    (tmp_path / "weights").write_text("hello, this is a page and not the download")
    with pytest.raises(EngineError, match="FACESIFT_EMBEDDER_WEIGHTS"):
        Embedder(chosen, open_runtime("eager", tmp_path))
