"""Threads, BLAS kernels, the floating-point mode, and when Numba is loaded."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from engines.cases import bits, fast
from engines.digest import digest

import stdmm


def run(code, **variables):
    paths = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | variables | {"PYTHONPATH": os.pathsep.join(paths)}
    return subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True
    )


@pytest.fixture(scope="module")
def baseline():
    return digest()


@pytest.mark.parametrize(("threads", "blas"), [("1", "Nehalem"), ("3", "Sandybridge")])
def test_a_new_process_has_the_same_bits_and_compiles_nothing(baseline, threads, blas):
    variables = {"NUMBA_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": threads}
    if platform.machine() == "x86_64" and "OPENBLAS_CORETYPE" not in os.environ:
        variables["OPENBLAS_CORETYPE"] = blas
    done = run("from engines.digest import digest; print(digest())", **variables)
    assert (done.stdout.strip(), done.stderr) == (baseline, "")


def test_small_requests_do_not_load_numba():
    code = """
import sys, numpy as np, stdmm
x = np.ones((8, 32), "float16")
stdmm.matmul(x, x.T, arithmetic="nvidia-hopper")
stdmm.convert(x, "e4m3"), stdmm.quantize(x, "mxfp4")
print("numba" in sys.modules)
"""
    assert run(code).stdout.strip() == "False"


@pytest.mark.parametrize("arithmetic", ["exact", "blocked"])
def test_subnormals_survive_a_mode_that_flushes_them(arithmetic):
    torch = pytest.importorskip("torch")
    a = np.arange(1, 9, dtype=np.uint32).view(np.float32)[None]
    request = {"a": a, "b": np.ones((8, 1), np.float32), "arithmetic": arithmetic}
    if not torch.set_flush_denormal(True):
        pytest.skip("this processor cannot flush subnormals")
    try:
        flushed = fast(stdmm.matmul, request)
    finally:
        torch.set_flush_denormal(False)
    assert flushed.item() == bits(stdmm.matmul(**request)).item() == 36


def test_a_tensor_scale_survives_a_mode_that_flushes_subnormals():
    torch = pytest.importorskip("torch")
    x = np.float32([2.0**-130, -(2.0**-128), np.inf])
    if not torch.set_flush_denormal(True):
        pytest.skip("this processor cannot flush subnormals")
    try:
        flushed = stdmm.quantize(x, "nvfp4")
    finally:
        torch.set_flush_denormal(False)
    assert flushed.tensor_scale == stdmm.quantize(x, "nvfp4").tensor_scale < 1


def test_inputs_are_read_alike_in_a_mode_that_flushes_subnormals():
    torch = pytest.importorskip("torch")
    zero, held, unheld = np.zeros((1, 1), np.float32), -(2.0**-130), 2.0**-1060
    least = np.ones(1, np.uint32).view(np.float32)[0]
    if not torch.set_flush_denormal(True):
        pytest.skip("this processor cannot flush subnormals")
    try:
        d = stdmm.matmul(zero, zero, held, arithmetic="blocked")
        with pytest.raises(stdmm.InputError, match="cannot hold"):
            stdmm.matmul(zero, zero, unheld, arithmetic="blocked")
        values = stdmm.quantize([6 * 2.0**-149], "nvfp4", tensor_scale=least).dequantize()
    finally:
        torch.set_flush_denormal(False)
    assert (d.item(), values.item()) == (held, 6 * 2.0**-149)


def test_a_first_request_imports_nothing_whose_lock_a_forked_child_could_inherit():
    code = """
import sys, numpy as np, stdmm
x, before = np.ones((1, 32), "float16"), set(sys.modules)
stdmm.matmul(stdmm.quantize(x, "mxfp4"), stdmm.convert(x.T, "e4m3"), bias=1.0)
stdmm.matmul(x, x.T, arithmetic="h100")
stdmm.ops.layer_norm(stdmm.ops.exp(x), x, eps=1e-5)
print(set(sys.modules) - before)
"""
    assert run(code).stdout == "set()\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_while_a_thread_compiles_can_compute():
    code = """
import os, signal, threading, time, numpy as np, stdmm
from stdmm.engines.cpu import routines
x, compiling = np.ones((64, 64), "float16"), threading.Event()
parse = routines.binding.parse_assembly
def slowly(*arguments):
    if not compiling.is_set():
        compiling.set(), time.sleep(0.3)
    return parse(*arguments)
routines.binding.parse_assembly = slowly
threading.Thread(target=stdmm.matmul, args=(x, x), kwargs={"arithmetic": "h100"}).start()
assert compiling.wait(100)
if os.fork() == 0:
    signal.alarm(60)
    os._exit(int(stdmm.matmul(x, x, arithmetic="v100")[0, 0]))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run(code).stdout == "64\n"


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_compilation_is_announced_once_and_survives_a_cache_that_cannot_grow(tmp_path):
    code = """
import resource, numpy, stdmm
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
print(stdmm.convert(numpy.full(10**6, 17.5), "e4m3")[-1])
"""
    done = run(code, NUMBA_CACHE_DIR=str(tmp_path), PYTHONDONTWRITEBYTECODE="1")
    assert (done.stdout, done.stderr.count("compiling")) == ("18\n", 1)
    assert not list(tmp_path.rglob("*.nbc"))
