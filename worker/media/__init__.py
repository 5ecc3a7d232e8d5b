"""Files to upright RGB frames, sampled by timestamp, decoded in a process that can be killed."""

from facesift.worker.media.decoding import Decoding, Frame, decode
from facesift.worker.media.process import warm

__all__ = ["Decoding", "Frame", "decode", "warm"]
