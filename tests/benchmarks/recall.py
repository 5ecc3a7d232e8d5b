"""Counts the people whom stock MTCNN finds at a judgeable size, and how many of them we find.

    python -m tests.benchmarks.recall

Stock MTCNN searches every sampled frame. Its detections are chained by overlap, so one person in
one shot is one appearance. An appearance counts if it is as sure as our own bar for a new face,
and as large as `min_face_px`, in at least one frame.
"""

import json
from collections import defaultdict

import numpy as np
from facenet_pytorch import MTCNN

from facesift.worker.faces import SURE, overlaps
from facesift.worker.media import decode
from facesift.worker.pipeline import Pipeline
from facesift.worker.settings import Settings
from tests.benchmarks import footage
from tests.benchmarks.yardsticks import stock_faces


def stock_detections(path, settings):
    """[time, [[left, top, right, bottom, probability], ...]] for each sample. Slow, so kept."""
    kept = footage.work_folder() / f"{path.stem}-{settings.min_face_px}.stock.json"
    if not kept.exists():
        mtcnn, found = MTCNN(keep_all=True, min_face_size=settings.min_face_px), []
        with decode(path, settings) as frames:
            for frame in frames:
                faces = stock_faces(mtcnn, frame.image)
                found.append([frame.time_s, [[*box.tolist(), float(p)] for box, p, _ in faces]])
        kept.write_text(json.dumps(found))
    return json.loads(kept.read_text())


def appearances(detections, min_face_px):
    """Lists of (time, box, whether it is judgeable)."""
    chains = []
    for time_s, faces in detections:
        for *box, probability in faces:
            judgeable = probability >= SURE and max(np.subtract(box[2:], box[:2])) >= min_face_px
            near = (
                chain
                for chain in chains
                if 0 < time_s - chain[-1][0] < 0.8 and overlaps(box, chain[-1][1]).item() > 0.3
            )
            if not (chain := next(near, [])):
                chains.append(chain)
            chain.append((time_s, box, judgeable))
    return [chain for chain in chains if any(judgeable for *_, judgeable in chain)]


def main():
    settings = Settings()
    pipeline, results = Pipeline(settings), []
    forgeries = sorted(footage.clips_folder().with_name("forgeries").glob("*/*.mp4"))
    for path in footage.real_clips() + forgeries[::4]:
        ours = defaultdict(list)
        for sighting in pipeline.sightings(path):
            ours[sighting.time_s].append(sighting.box)
        for chain in appearances(stock_detections(path, settings), settings.min_face_px):
            hits = [(overlaps(box, np.array(ours[t])) > 0.5).any() for t, box, _ in chain]
            samples = sum(judgeable for *_, judgeable in chain)
            results.append((samples, any(hits)))
            if not any(hits):
                time_s, box, _ = next(each for each in chain if each[2])
                print(f"missed {path.name} {time_s:.2f} s {np.int32(box)}, {samples} samples")
    for least, name in ((3, "for a second or more"), (1, "at all")):
        found = [hit for samples, hit in results if samples >= least]
        print(f"Judgeable {name}: {sum(found)} of {len(found)} found ({np.mean(found):.1%})")


if __name__ == "__main__":
    main()
