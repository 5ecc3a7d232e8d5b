"""Who is who: a face's embedding, and the gallery that turns tracks into people."""

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from facesift.models.crop import Floats, Image, crop_face
from facesift.models.identity import embedder_graph
from facesift.models.runtime import Runtime
from facesift.worker.errors import SetupError
from facesift.worker.settings import Settings

Vector = NDArray[np.float32]

MAX_REMEMBERED = 256
"""People whose faces a gallery holds. Beyond it, the one seen longest ago is forgotten."""
MAX_VIEWS = 6
"""Views held for each person, such as frontal, in profile and in another light."""


class Embedder:
    """Turns faces into unit vectors, whose cosine is high for one person. Thread-safe."""

    def __init__(self, settings: Settings, runtime: Runtime) -> None:
        try:
            spec, graph = embedder_graph(settings.embedder, settings.embedder_weights)
        except OSError as error:
            raise SetupError(f"FACESIFT_EMBEDDER_WEIGHTS cannot be read: {error}") from error
        self.name = graph.key
        """Vectors can be compared only if they come from embedders of one name."""
        self.same_person = spec.same_person
        self.same_track = spec.same_track
        self._crop = spec.crop
        self._engine = runtime.load(graph)

    def embed(self, image: Image, box: Floats, landmarks: Floats) -> Vector:
        return _unit(self._engine(crop_face(image, box, landmarks, self._crop)[None]))[0]


class Gallery(BaseModel):
    """The faces of the people seen so far. Biometric data: `forget` deletes it."""

    count: int = 0
    # Each person's views as float16 rows; a row is the sum of the embeddings merged into it.
    # The dictionary is ordered by when the person was last seen.
    views: dict[int, list[bytes]] = {}

    def identify(self, embeddings: list[Vector], present: set[int], threshold: float) -> list[int]:
        """The person of each face that starts a track in one frame.

        `present` holds the people of the frame's other faces. No two faces get the same person.
        """
        pairs = [
            (self.similarity(person, embedding), face, person)
            for face, embedding in enumerate(embeddings)
            for person in self.views.keys() - present
        ]
        people: dict[int, int] = {}
        for similarity, face, person in sorted(pairs, reverse=True):
            if similarity >= threshold and face not in people and person not in people.values():
                people[face] = person
        for face, embedding in enumerate(embeddings):
            if face not in people:
                people[face] = self.count
                self.count += 1
            self.learn(people[face], embedding)
        return [people[face] for face in range(len(embeddings))]

    def similarity(self, person: int, embedding: Vector) -> float:
        """The cosine to the person's nearest view; -1 for a person who has been forgotten."""
        if person not in self.views:
            return -1.0
        return float(np.max(_unit(self._rows(person)) @ embedding))

    def learn(self, person: int, embedding: Vector) -> None:
        """Adds a view of a person. When there are too many, the two most alike become one."""
        rows = np.vstack([*self._rows(person), embedding])
        if len(rows) > MAX_VIEWS:
            cosines = _unit(rows) @ _unit(rows).T - 2 * np.eye(len(rows))
            kept, merged = np.unravel_index(cosines.argmax(), cosines.shape)
            rows[kept] += rows[merged]
            rows = np.delete(rows, merged, axis=0)
        self.views.pop(person, None)
        self.views[person] = [row.astype("<f2").tobytes() for row in rows]
        if len(self.views) > MAX_REMEMBERED:
            del self.views[next(iter(self.views))]

    def forget(self) -> None:
        """Deletes every embedding. Faces seen afterwards become new people."""
        self.views.clear()

    def _rows(self, person: int) -> Vector:
        return np.array([np.frombuffer(row, "<f2") for row in self.views.get(person, [])], "f4")


def _unit(rows: Vector) -> Vector:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
