"""Threads, BLAS kernels, the floating-point mode, and when Numba is loaded."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from engines.cases import bits, fast

import stdmm

DIGEST = """
import hashlib, numpy as np, stdmm, threadpoolctl
from engines import cases
rng, digest = cases.seeded(), hashlib.sha256()
normal = rng.standard_normal((2, 200, 500))
requests = [{"a": x, "b": y.T} for x, y in (normal, normal.astype("float32"))]
for arithmetic in ("exact", "blocked", "nvidia-hopper"):
    requests.append(cases.operands(rng, "bfloat16", "bfloat16", 300, 310, 150))
    requests[-1]["arithmetic"] = arithmetic
for request in requests:
    digest.update(cases.fast(stdmm.matmul, request).tobytes())
for function, format in ((stdmm.convert, "e4m3"), (stdmm.quantize, "mxfp4")):
    digest.update(cases.fast(function, {"x": normal, "format": format}).tobytes())
kernels = [pool.get("architecture") for pool in threadpoolctl.threadpool_info()]
print(digest.hexdigest(), kernels[0] if kernels else None)
"""


def run(code, **variables):
    paths = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | variables | {"PYTHONPATH": os.pathsep.join(paths)}
    return subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True
    )


def digest(threads, **variables):
    counts = {"NUMBA_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": str(threads)}
    return run(DIGEST, **counts, **variables).stdout.split()


@pytest.fixture(scope="module")
def baseline():
    return digest(1)


def test_threads_do_not_change_the_bits(baseline):
    assert digest(3) == baseline


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are x86 kernels")
@pytest.mark.skipif("OPENBLAS_CORETYPE" in os.environ, reason="this machine pins its BLAS kernel")
@pytest.mark.parametrize("name", ["Nehalem", "Sandybridge"])
def test_blas_kernels_do_not_change_the_bits(baseline, name):
    bits, kernel = digest(1, OPENBLAS_CORETYPE=name)
    if kernel == baseline[1]:
        pytest.skip("this BLAS did not change its kernel")
    assert bits == baseline[0]


def test_small_requests_do_not_load_numba():
    code = """
import sys, numpy as np, stdmm
x = np.ones((8, 32), "float16")
stdmm.matmul(x, x.T, arithmetic="nvidia-hopper")
stdmm.convert(x, "e4m3"), stdmm.quantize(x, "mxfp4")
print("numba" in sys.modules)
"""
    assert run(code).stdout.strip() == "False"


def test_only_the_first_compilation_is_announced(tmp_path):
    code = "import numpy, stdmm; stdmm.convert(numpy.ones(10**6), 'e4m3')"
    first, second = (run(code, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert "compiling" in first.stderr
    assert (first.stdout, second.stdout, second.stderr) == ("", "", "")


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
def test_a_cache_that_cannot_grow_does_not_stop_the_result(tmp_path):
    code = """
import resource, numpy, stdmm
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
print(stdmm.convert(numpy.full(10**6, 17.5), "e4m3")[-1])
"""
    assert run(code, NUMBA_CACHE_DIR=str(tmp_path), PYTHONDONTWRITEBYTECODE="1").stdout == "18\n"
    assert not list(tmp_path.rglob("*.nbc"))
