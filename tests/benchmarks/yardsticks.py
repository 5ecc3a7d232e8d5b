"""The three pipelines that facesift's speed is measured against. Each uses every core.

`python -m tests.benchmarks.yardsticks VIDEO BUNDLE DEVICE` runs Plain as a whole process.
"""

import math
import sys
from collections import defaultdict
from pathlib import Path

import av
import numpy as np
import torch
from facenet_pytorch import MTCNN, InceptionResnetV1

from facesift.models import motion
from facesift.models.bundle import Bundle
from facesift.models.crop import crop_face
from facesift.models.network import Network
from facesift.schemas.manifest import Architecture, CdNetSpec, Crop

FPS = 3


def decoded(path, seconds=math.inf):
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_type = "AUTO"
        origin = None
        for frame in container.decode(stream):
            origin = frame.time if origin is None else origin
            if frame.time - origin >= seconds:
                return
            yield frame.time - origin, frame


def limit(path, seconds=math.inf):
    """PyAV decodes every frame, and nothing else is done."""
    for _ in decoded(path, seconds):
        pass


def bursts(path, length, seconds=math.inf):
    """Each sample, and the frames after it that make up `length`."""
    slot, burst = -1, []
    for time_s, frame in decoded(path, seconds):
        if int(time_s * FPS) > slot:
            slot, burst = int(time_s * FPS), []
        if len(burst) < length:
            burst.append(frame.to_ndarray(format="rgb24"))
            if len(burst) == length:
                yield burst


def stock_faces(mtcnn, image):
    """Box, probability and landmarks of each face that stock MTCNN finds."""
    boxes, probabilities, landmarks = mtcnn.detect(image, landmarks=True)
    if boxes is None:
        return []
    return list(zip(boxes.astype("f4"), probabilities, landmarks.astype("f4"), strict=True))


class Plain:
    """Our weights in eager FP32, after stock MTCNN on each whole frame. It tracks nobody."""

    def __init__(self, network, device):
        self.device, self.network = device, network.to(device)
        self.mtcnn = MTCNN(keep_all=True, device=device)

    @torch.inference_mode()
    def __call__(self, path, seconds=math.inf):
        architecture, crops, logits = self.network.architecture, defaultdict(list), []
        for image, *followers in bursts(path, motion.BURST if architecture.motion else 1, seconds):
            # Weak detections are left out, so that a yardstick pays only for real faces.
            faces = [face for face in stock_faces(self.mtcnn, image) if face[1] >= 0.95]
            for place, (box, _, landmarks) in enumerate(faces):
                self.identify(image, box, landmarks)
                crops[place].append(crop_face(image, box, landmarks, architecture.crop))
                later = [crop_face(each, box, landmarks, architecture.crop) for each in followers]
                if motion.is_usable(burst := [crops[place][-1], *later]):
                    residue = torch.tensor(motion.residue(burst), device=self.device)
                    self.network.motion(residue[None]).cpu()
                if len(crops[place]) == architecture.frames:
                    triplet = torch.tensor(np.stack(crops.pop(place)), device=self.device)
                    logits.append(self.network(triplet[None]).cpu())
        return logits

    def identify(self, image, box, landmarks):
        pass


class Papers(Plain):
    """Stock MTCNN, FaceNet, and CORE and CD-Net on Xception. Random weights: it is only timed."""

    def __init__(self, device):
        both = Architecture(backbone="xception", crop=Crop(size=299), core=True, cdnet=CdNetSpec())
        super().__init__(Network(both).eval(), device)
        self.facenet = InceptionResnetV1().eval().to(device)

    def identify(self, image, box, landmarks):
        face = torch.tensor(crop_face(image, box, landmarks, Crop(size=160)), device=self.device)
        self.facenet((face.permute(2, 0, 1)[None] - 127.5) / 128)


if __name__ == "__main__":
    video, bundle, device = sys.argv[1:]
    print(len(Plain(Bundle.open(Path(bundle)).network(), device)(video)), "triplets scored")
