import dataclasses
import json
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from facesift.models.runtime import EngineError, Graph, open_runtime, parity
from facesift.models.runtime.batcher import Batcher
from facesift.models.runtime.cuda import Cuda
from facesift.models.runtime.export import export_program


class Small(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.linear = torch.nn.Linear(8 * 8 * 3, 4)

    def forward(self, pixels):
        return self.linear(pixels.float().flatten(1) / 128 - 1)


class Drifting(Small):
    """Is another network each time that it is built, as a miscompiled one would be."""

    built = 0

    def __init__(self):
        super().__init__()
        Drifting.built += 1
        self.linear.bias.data += Drifting.built


def never():
    raise AssertionError("the stored engine was not used")


GRAPH = Graph("small", "1", Small, (8, 8, 3), cpu_batch=2, gpu_batch=4)
STORED = dataclasses.replace(GRAPH, build=never)
ROWS = np.random.default_rng(0).integers(0, 256, (7, 8, 8, 3), np.uint8)
EXPECTED = Small()(torch.tensor(ROWS)).detach().numpy()


def runtime_on_cpu(name, cache):
    return Cuda(cache, device="cpu") if name == "cuda" else open_runtime(name, cache)


@pytest.mark.parametrize("name", ["eager", "openvino", "cuda"])
def test_a_row_gets_the_same_output_in_any_batch_from_any_thread(name, tmp_path):
    engine = runtime_on_cpu(name, tmp_path).load(GRAPH)
    together = engine(ROWS)
    with ThreadPoolExecutor(4) as pool:
        apart = np.concatenate(list(pool.map(engine, ROWS[:, None])))
    assert together.dtype == np.float32
    np.testing.assert_array_equal(together, apart)
    np.testing.assert_allclose(together, EXPECTED, atol=0.02)


@pytest.mark.parametrize("name", ["openvino", "cuda"])
def test_an_exact_graph_stays_in_fp32(name, tmp_path):
    engine = runtime_on_cpu(name, tmp_path).load(dataclasses.replace(GRAPH, exact=True))
    np.testing.assert_allclose(engine(ROWS), EXPECTED, atol=1e-5)


@pytest.mark.parametrize("name", ["openvino", "cuda"])
def test_a_wrong_engine_is_refused_and_not_stored(name, tmp_path):
    with pytest.raises(EngineError, match="differs from eager"):
        runtime_on_cpu(name, tmp_path).load(dataclasses.replace(GRAPH, build=Drifting))
    assert not list(tmp_path.glob("*.engine"))


def test_outputs_that_are_not_numbers_fail_the_check():
    expected = parity.reference(GRAPH)
    with pytest.raises(EngineError):
        parity.check(GRAPH, lambda rows: expected * np.nan, expected)


def test_engines_come_from_the_cache_or_from_beside_the_bundle(tmp_path):
    open_runtime("openvino", tmp_path / "engines").load(GRAPH)
    open_runtime("openvino", tmp_path / "engines").load(STORED)
    elsewhere = open_runtime("openvino", tmp_path / "cache")
    elsewhere.load(dataclasses.replace(STORED, engines=tmp_path / "engines"))
    with pytest.raises(AssertionError, match="not used"):
        elsewhere.load(dataclasses.replace(STORED, key="2", engines=tmp_path / "engines"))


@pytest.mark.parametrize("fault", ["truncated", "wrong"])
def test_a_bad_stored_engine_is_rebuilt(fault, tmp_path, caplog):
    runtime = open_runtime("openvino", tmp_path)
    runtime.load(GRAPH)
    (path,) = tmp_path.glob("*.engine" if fault == "truncated" else "*.json")
    if fault == "truncated":
        path.write_bytes(path.read_bytes()[:100])
    else:
        path.write_text(json.dumps({**json.loads(path.read_text()), "reference": [[5] * 4] * 2}))
    np.testing.assert_allclose(runtime.load(GRAPH)(ROWS), EXPECTED, atol=0.02)
    assert "discarding" in caplog.text
    runtime.load(STORED)


def test_loads_that_race_compile_once(tmp_path, caplog):
    caplog.set_level("INFO")
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: open_runtime("openvino", tmp_path).load(GRAPH), range(3)))
    assert caplog.text.count("compiling the small engine") == 1


TWO_RUNTIMES = """
import gc, pathlib, signal, sys
from facesift.models import mtcnn
from facesift.models.runtime import open_runtime
engines = [open_runtime("openvino", pathlib.Path(sys.argv[1])).load(mtcnn.R_NET) for _ in range(2)]
while engines:
    del engines[0]
    gc.collect()
signal.signal(signal.SIGUSR1, lambda *_: print("handled"))
signal.raise_signal(signal.SIGUSR1)
"""


def test_a_program_can_handle_signals_after_dropping_its_runtimes(tmp_path):
    command = [sys.executable, "-c", TWO_RUNTIMES, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "handled\n"), done.stderr


def test_calls_that_wait_for_the_device_share_one_batch():
    sizes, busy, free = [], threading.Event(), threading.Event()

    def device(rows):
        sizes.append(len(rows))
        busy.set()
        free.wait()
        return rows * 2

    batcher = Batcher(device, size=4)
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(batcher, np.array([0]))]
        busy.wait()
        calls += [pool.submit(batcher, np.array([n])) for n in (1, 2, 3)]
        while batcher._waiting.qsize() < 3:
            time.sleep(0.001)
        free.set()
    assert [call.result().tolist() for call in calls] == [[0], [2], [4], [6]]
    assert sizes == [1, 3]


def test_a_failing_device_fails_the_call_and_the_batcher_lives_on():
    batcher = Batcher(lambda rows: np.array([1 // int(rows[0])]), size=4)
    with pytest.raises(EngineError, match="the device failed"):
        batcher(np.array([0]))
    assert batcher(np.array([1])) == 1


def test_a_batcher_that_is_dropped_frees_its_engine_and_its_thread():
    threads = []

    def device(rows):
        threads.append(threading.current_thread())
        return rows

    engine = weakref.ref(device)
    Batcher(device, size=4)(np.array([1]))
    del device
    threads[0].join(30)
    assert (engine(), threads[0].is_alive()) == (None, False)


def test_the_program_for_tensorrt_computes_in_fp16_at_any_batch_size():
    program = export_program(GRAPH, half=True).run_decompositions()
    (product,) = (node for node in program.graph.nodes if "addmm" in node.name)
    assert product.meta["val"].dtype == torch.float16
    for count in (1, 7):
        outputs = program.module()(torch.tensor(ROWS[:count]).float())
        np.testing.assert_allclose(outputs.detach(), EXPECTED[:count], atol=0.02)
