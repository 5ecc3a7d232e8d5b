"""A decoded frame to the picture that a player would show."""

import struct
from functools import lru_cache

import av
import av.filter
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter

_Filters = tuple[tuple[str, str], ...]

# Each curve gives light in units of HDR reference white, 203 cd/m² (ITU-R BT.2100 and BT.2408).
_HDR_CURVES: dict[int, str] = {
    ColorTrc.SMPTE2084: "st(0,pow(val/maxval,1/78.84375));"
    "pow(max(ld(0)-0.8359375,0)/(18.8515625-18.6875*ld(0)),1/0.1593017578125)*10000/203",
    ColorTrc.ARIB_STD_B67: "st(0,val/maxval);"
    "pow(if(lte(ld(0),0.5),ld(0)^2/3,(exp((ld(0)-0.55991073)/0.17883277)+0.28466892)/12),1.2)"
    "*1000/203",
}
# White becomes 0.7, and only highlights roll off: flattened skin would look retouched.
_KNEE = "maxval*if(lt(ld(1),1),0.7*ld(1),0.7+0.3*tanh((ld(1)-1)*0.7/0.3))"
_GAMMA = "maxval*pow(val/maxval,1/2.4)"
_BT2020_TO_BT709 = (
    "rr=1.6605:rg=-0.5876:rb=-0.0728:gr=-0.1246:gg=1.1329:gb=-0.0083:"
    "br=-0.0182:bg=-0.1006:bb=1.1187"
)
# From NVDEC's own layouts, the conversion to RGB is ten times slower and gives other values.
_PLANAR = {"nv12": "yuv420p", "p010le": "yuv420p10le"}

_reformatter = VideoReformatter()


def displayed_size(frame: av.VideoFrame, pixel_aspect: av.AVRational) -> tuple[int, int]:
    return _size(frame, pixel_aspect, orientation(frame))


def render(frame: av.VideoFrame, pixel_aspect: av.AVRational) -> av.VideoFrame:
    """Deinterlace, turn upright, make the pixels square and map HDR to SDR. Returns RGB24."""
    turns = orientation(frame)
    width, height = _size(frame, pixel_aspect, turns)
    curve, wide = _HDR_CURVES.get(frame.color_trc), frame.color_primaries == ColorPrimaries.BT2020
    if on_gpu := frame.sw_format:
        frame = frame.reformat(format=_PLANAR.get(on_gpu.name, on_gpu.name), threads=1)
    if filters := ((("yadif", ""),) if frame.interlaced_frame else ()) + turns:
        graph = _graph(_describe(frame), filters)
        graph.vpush(frame)
        graph.vpush(None)
        frame = graph.vpull()
    if curve:
        frame = _convert(frame, width, height, "gbrp16le")
        graph = _tone_mapper(_describe(frame), curve, wide)
        graph.vpush(frame)
        frame = graph.vpull()
    return _convert(frame, width, height, "rgb24")


def _convert(frame: av.VideoFrame, width: int, height: int, pixels: str) -> av.VideoFrame:
    return _reformatter.reformat(frame, width, height, pixels, interpolation="BICUBIC", threads=1)


def _size(frame: av.VideoFrame, pixel_aspect: av.AVRational, turns: _Filters) -> tuple[int, int]:
    width = max(int(frame.width * float(pixel_aspect or 1) + 0.5), 1)
    if abs(width - frame.width) <= 1:  # An encoder's rounding; resampling would only blur.
        width = frame.width
    sideways = any(name == "transpose" for name, _ in turns)
    return (frame.height, width) if sideways else (width, frame.height)


def orientation(frame: av.VideoFrame) -> _Filters:
    """The display matrix, or a photo's EXIF orientation, to the nearest quarter turn."""
    # `frame.side_data` would make a reference cycle, and keep the frame until a collection.
    matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if matrix is None:
        return ()
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    if abs(b) > abs(a):
        turns = {(True, True): "cclock_flip", (True, False): "clock", (False, True): "cclock"}
        return (("transpose", turns.get((b > 0, c > 0), "clock_flip")),)
    # `vflip` only makes the stride negative.
    return ((("hflip", ""),) if a < 0 else ()) + ((("vflip", ""), ("copy", "")) if d < 0 else ())


@lru_cache(maxsize=2)
def _tone_mapper(source: str, curve: str, wide_gamut: bool) -> av.filter.Graph:
    def table(expression: str) -> tuple[str, str]:
        return "lutrgb", ":".join(f"{channel}='{expression}'" for channel in "rgb")

    gamut = (("colorchannelmixer", _BT2020_TO_BT709),) if wide_gamut else ()
    return _graph(source, (table(f"st(1,({curve}));{_KNEE}"), *gamut, table(_GAMMA)))


def _describe(frame: av.VideoFrame) -> str:
    return (
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1000:"
        f"colorspace={int(frame.colorspace)}:range={int(frame.color_range)}"
    )


def _graph(source: str, filters: _Filters) -> av.filter.Graph:
    graph = av.filter.Graph()
    graph.threads = 1
    nodes = (("buffer", source), *filters, ("buffersink", ""))
    graph.link_nodes(*(graph.add(name, arguments or None) for name, arguments in nodes)).configure()
    return graph
