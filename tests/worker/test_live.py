"""Live sources, from a real MediaMTX on loopback."""

import io
import itertools
import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import av
import pytest

from deploy.stack import HOST, Server, free_port
from facesift.worker.live import segments
from tests import clips
from tests.pool import eventually
from tests.services import need
from tests.worker.media.reading import difference, read, refused, saved


def pictures(data):
    with av.open(io.BytesIO(data)) as container:
        return [frame.to_ndarray().tobytes() for frame in container.decode(video=0)]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    frames = clips.portrait(seconds=3, size=(160, 120))
    return clips.write(tmp_path_factory.mktemp("clips") / "a.mp4", frames)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mediamtx")
    ports = {name: free_port() for name in ("rtsp", "rtmp", "hls")}
    config = {f"{name}Address": f"{HOST}:{port}" for name, port in ports.items()} | {
        "rtspTransports": ["tcp"],
        "webrtc": False,
        "srt": False,
        "hlsAlwaysRemux": True,
        "paths": {"all_others": {}},
    }
    (folder / "mediamtx.yml").write_text(json.dumps(config))
    with Server([need("mediamtx"), "mediamtx.yml"], folder, ports["hls"]) as server:
        server.urls = {
            "rtsp": f"rtsp://{HOST}:{ports['rtsp']}/live/{{}}",
            "rtmp": f"rtmp://{HOST}:{ports['rtmp']}/live/{{}}",
            "hls": f"http://{HOST}:{ports['hls']}/live/{{}}/index.m3u8",
        }
        yield server


@contextmanager
def broadcast(server, clip, name):
    """Publishes the clip in a loop, at four times its speed. Yields events that end or pause it."""
    end, pause = threading.Event(), threading.Event()

    def publish():
        with av.open(server.urls["rtmp"].format(name), "w", "flv") as sink:
            for lap in itertools.count():
                with av.open(str(clip)) as source:
                    if not lap:
                        track = sink.add_stream_from_template(source.streams.video[0])
                    for packet in itertools.islice(source.demux(), 45):
                        shift = round((3 * lap + 1) / float(packet.time_base))
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = track
                        sink.mux(packet)
                        if end.wait(60 if pause.is_set() else 1 / 60):
                            return

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        while f"[path live/{name}] stream is" not in server.log.read_text():
            assert thread.is_alive()
            time.sleep(0.05)
        yield end, pause
    finally:
        end.set()
        thread.join()


@pytest.mark.parametrize("protocol", ["rtsp", "rtmp", "hls"])
def test_a_broadcast_is_cut_without_re_encoding_until_it_ends(server, clip, tmp_path, protocol):
    with broadcast(server, clip, protocol) as (end, _):
        feed = segments(server.urls[protocol].format(protocol), 2.0)
        parts = [next(feed), next(feed)]
        end.set()
        rest = list(feed)
    for part in parts:
        result = read(saved(tmp_path, part))
        assert part[:1] == b"G" and result.complete
        assert result.decoded_s == pytest.approx(2, abs=0.07)
    original, received = pictures(clip.read_bytes()), pictures(b"".join(parts + rest[:-1]))
    start = original.index(received[0])
    assert received == list(
        itertools.islice(itertools.cycle(original), start, start + len(received))
    )


def test_submit_turns_a_broadcast_into_verdicts(server, clip, pool):
    pool.start_worker().ready()
    url = server.urls["rtsp"].format("judged")
    with ThreadPoolExecutor() as threads, broadcast(server, clip, "judged") as (end, _):
        submitting = threads.submit(pool.run, "submit", "--live", url, "--json")
        eventually(lambda: submitting.done() or pool.records(pool.settings.verdicts_topic))
        end.set()
    assert submitting.result().returncode == 0, submitting.result().stderr
    *interim, last = map(json.loads, submitting.result().stdout.splitlines())
    assert interim and not any(verdict["final"] for verdict in interim)
    assert last["final"] and last["score"] is not None and len(last["people"]) == 1


def test_a_silent_source_is_given_up(server, clip):
    with broadcast(server, clip, "silent") as (_, pause):
        feed = segments(server.urls["rtmp"].format("silent"), 1.0, stall_s=2)
        with closing(feed), refused("timeout"):
            for _ in feed:
                pause.set()
        assert pause.is_set()


def test_a_missing_stream_is_refused_without_showing_its_secrets(server):
    url = server.urls["rtsp"].format("hush?key=hush").replace("://", "://user:hush@")
    with refused("unreadable") as caught:
        next(segments(url))
    assert "hush" not in str(caught.value)


def test_standard_input(clip):
    program = (
        "import sys; from facesift.worker.live import segments;"
        "sys.stdout.buffer.write(b'CUT HERE'.join(segments('-', 1)))"
    )
    stream = b"".join(clips.split(clip, 9))
    done = subprocess.run([sys.executable, "-c", program], input=stream, capture_output=True)
    parts = [pictures(part) for part in done.stdout.split(b"CUT HERE")]
    assert [len(part) for part in parts] == [15, 15, 15]
    assert list(itertools.chain(*parts)) == pictures(clip.read_bytes())


def test_video_that_a_transport_stream_cannot_carry(tmp_path):
    frames = clips.portrait(size=(160, 120))
    vp9 = clips.write(tmp_path / "a.webm", frames, codec="libvpx-vp9")
    for path in (vp9, clips.write_turned(tmp_path / "a.mp4", frames, 90)):
        second = read(saved(tmp_path, list(segments(str(path), 1))[1]))
        assert second.complete and difference(second.samples[0].image, frames[15]) < 5
