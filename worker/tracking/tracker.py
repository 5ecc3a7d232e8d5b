"""Follows each face from sample to sample, never across a cut or on to another person."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from facesift.schemas.verdict import Reason
from facesift.worker.engines import Engines
from facesift.worker.faces import O_THRESHOLD, SURE, Face, Picture, overlaps
from facesift.worker.identity import Vector
from facesift.worker.media import Frame
from facesift.worker.settings import Settings
from facesift.worker.timings import Timings
from facesift.worker.tracking import looks
from facesift.worker.tracking.scene import Scene, Track

SEARCH_S = 0.9
"""Between searches of the whole frame. Longer is faster, and misses briefer appearances."""
COMMOTION = 0.4
"""A frame that changed this much is searched at once, since faces come and go fast in it."""
HIDDEN_S = 1.5
"""How long a track waits for its face to come back, as from behind a hand."""
CHECK_S = 4.0
"""The longest time between checks of identity, which catch a slow dissolve."""
DOUBT = 0.3
"""A face whose look changed more has its identity checked. Lower costs more embeddings."""
FLAWED_SAMPLES = 3
"""A track that is unfit for this long is reported. A blink of poor frames hides nothing."""


@dataclass(frozen=True)
class Sighting:
    """One face in one frame."""

    frame: Frame
    time_s: float
    track: int
    person: int
    box: NDArray[np.float32]
    landmarks: NDArray[np.float32]
    confidence: float
    flaw: Reason | None
    """Why it is not scored."""
    embedding: Vector | None
    """Where one was computed."""


@dataclass
class _Seen:
    face: Face
    look: bytes
    flaw: Reason | None
    track: Track | None
    embedding: Vector | None = None


class Tracker:
    """Holds no state of its own: all that it remembers is in the `Scene`."""

    def __init__(self, settings: Settings, engines: Engines, timings: Timings) -> None:
        self._settings, self._engines, self._timings = settings, engines, timings

    def step(
        self, scene: Scene, frame: Frame, time_s: float, reasons: set[Reason], alone: bool = False
    ) -> list[Sighting]:
        """The people in the next frame. Updates `scene`, and adds to `reasons` what it left out.

        `alone` says that there is no other frame, and so nobody to recognise.
        """
        if not alone and scene.embedder != (name := self._engines.embedder().name):
            scene.gallery.forget()
            scene.embedder = name
        picture = Picture(frame.image)
        seen = self._locate(scene, picture, time_s)
        for item in seen:
            if item.track:
                item.track.flawed = item.track.flawed + 1 if item.flaw else 0
            if item.flaw and (not item.track or item.track.flawed >= FLAWED_SAMPLES):
                reasons.add(item.flaw)
        seen = [item for item in seen if item.track or not item.flaw]
        if len(seen) > self._settings.max_faces:
            reasons.add(Reason.TOO_MANY_FACES)
            seen = sorted(seen, key=lambda item: -item.face.size)[: self._settings.max_faces]
        with self._timings.stage("identity"):
            self._verify(scene, frame, seen, time_s)
            self._start_tracks(scene, frame, seen, time_s, alone)

        for track in scene.tracks:
            track.visible = False
        sightings = []
        for item in seen:
            if own := item.track:
                own.move(face := item.face, time_s)
                where = face.box, face.landmarks, face.confidence
                sightings.append(
                    Sighting(frame, time_s, own.id, own.person, *where, item.flaw, item.embedding)
                )
        present = {sighting.person for sighting in sightings}
        scene.tracks = [
            track
            for track in scene.tracks
            if track.visible or (track.person not in present and time_s - track.seen_s < HIDDEN_S)
        ]
        return sightings

    def _locate(self, scene: Scene, picture: Picture, time_s: float) -> list[_Seen]:
        """Every face in the picture, each with the track that it seems to continue."""
        finder, min_face_px = self._engines.finder(), self._settings.min_face_px

        def assess(face: Face, track: Track | None) -> _Seen:
            look = looks.look(picture, face)
            return _Seen(face, look, looks.flaw(picture, face, look, min_face_px), track)

        seen: list[_Seen] = []
        lost: list[Track] = []
        with self._timings.stage("follow"):
            change = scene.show(picture)
            # Where two tracks arrive at one face, the one that was not hidden keeps it.
            tracks = sorted(scene.tracks, key=lambda track: not track.visible)
            followed = finder.follow(picture, [track.face for track in tracks])
            for track, face in zip(tracks, followed, strict=True):
                taken = overlaps(face.box, np.array([other.face.box for other in seen])) > 0.6
                if face.confidence >= O_THRESHOLD and not taken.any():
                    seen.append(assess(face, track))
                else:
                    lost.append(track)
        if change < COMMOTION and time_s < scene.search_due_s and not any(t.visible for t in lost):
            return seen

        scene.search_due_s = time_s + SEARCH_S
        with self._timings.stage("search"):
            for face in finder.search(picture, [item.face for item in seen]):
                if (owner := _claim(lost, face)) or face.confidence >= SURE:
                    seen.append(assess(face, owner))
                if face.confidence >= SURE and 0.85 < face.size / min_face_px < 1:
                    # Somebody walking past may be large enough for only a moment.
                    scene.search_due_s = time_s
        return seen

    def _verify(self, scene: Scene, frame: Frame, seen: list[_Seen], time_s: float) -> None:
        """Takes a face from its track if it is somebody else's."""
        for item in seen:
            # An unfit face is not scored, and its embedding would mislead the gallery.
            if not (track := item.track) or item.flaw:
                continue
            change = looks.change(track.look, item.look)
            # Checks come often at first, so that the gallery soon has several views.
            interval_s = min(CHECK_S, max(SEARCH_S, track.checked_s - track.started_s))
            if track.visible and change < DOUBT and time_s - track.checked_s < interval_s:
                continue
            embedder = self._engines.embedder()
            item.embedding = embedder.embed(frame.image, item.face.box, item.face.landmarks)
            likeness = scene.gallery.similarity(track.person, item.embedding)
            if likeness < embedder.same_track:
                scene.tracks.remove(track)
                item.track = None
            else:
                scene.gallery.learn(track.person, item.embedding)
                track.look, track.checked_s = item.look, time_s

    def _start_tracks(
        self, scene: Scene, frame: Frame, seen: list[_Seen], time_s: float, alone: bool
    ) -> None:
        new = [item for item in seen if not item.track]
        people = list(range(len(new)))
        if new and not alone:
            embedder = self._engines.embedder()
            embeddings = []
            for item in new:
                if item.embedding is None:
                    item.embedding = embedder.embed(frame.image, item.face.box, item.face.landmarks)
                embeddings.append(item.embedding)
            present = {item.track.person for item in seen if item.track}
            people = scene.gallery.identify(embeddings, present, embedder.same_person)
        for item, person in zip(new, people, strict=True):
            item.track = Track(
                id=scene.track_count,
                person=person,
                look=item.look,
                started_s=time_s,
                checked_s=time_s,
                seen_s=time_s,
            )
            scene.track_count += 1
            scene.tracks.append(item.track)


def _claim(lost: list[Track], face: Face) -> Track | None:
    """Removes from `lost` the track that was last seen nearest to `face`, if any was near."""

    def distance(track: Track) -> float:
        return float(np.abs(track.face.box - face.box).max() / face.size)

    nearest = min(lost, key=distance, default=None)
    if nearest is None or distance(nearest) > 1:
        return None
    lost.remove(nearest)
    # Having been out of sight, it has its identity checked.
    nearest.visible = False
    return nearest
