"""The smallest clips that hold a face fit to judge."""

from tests import clips

SIZE = (192, 144)


def write_videos(folder):
    """short.mp4, other.mp4 and scenery.mp4 last one second, and long.mp4 four."""
    clips.write(folder / "short.mp4", clips.portrait(seconds=1, size=SIZE, face=0.55))
    clips.write(folder / "other.mp4", clips.portrait("hopper", seconds=1, size=SIZE, face=0.55))
    clips.write(folder / "long.mp4", clips.portrait(seconds=4, size=SIZE, face=0.55))
    clips.write(folder / "scenery.mp4", clips.scenery(seconds=1, size=SIZE))
    return folder
