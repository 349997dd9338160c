"""The real kernels, compiled and read. Nothing here runs on a GPU."""

import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from stdmm_conformance.files.harness import HARNESS

SM_80, SM_89, SM_90A = "sm_80 mma.sync", "sm_89 mma.sync", "sm_90 wgmma"


def _tool(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"needs {names[0]}")


@pytest.fixture(scope="module")
def cuda(tmp_path_factory):
    """The folder of what nvcc made, for three architectures."""
    folder = tmp_path_factory.mktemp("cuda")
    targets = [f"-gencode=arch=compute_{x},code=sm_{x}" for x in ("80", "89", "90a")]
    options = ["-std=c++17", "-Werror=all-warnings", "-c", "--keep", *targets]
    subprocess.run(
        [_tool("nvcc"), *options, HARNESS / "cuda" / "harness.cu"], cwd=folder, check=True
    )
    return folder


def _ptx_kernels(folder, architecture):
    (path,) = folder.glob(f"*compute_{architecture}.ptx")
    return dict(re.findall(r"\.entry (\w*mma_\w+)\((.*?)\n}", path.read_text(), re.DOTALL))


def _registers(pattern, text):
    return [re.findall(r"%r\d+", found) for found in re.findall(pattern, text)]


@pytest.mark.parametrize(
    ("architecture", "devices"), [("80", [SM_80]), ("89", [SM_89]), ("90a", [SM_89, SM_90A])]
)
def test_each_kernel_gives_its_instruction_the_fragments_in_order(
    cuda, instructions, architecture, devices
):
    kernels = _ptx_kernels(cuda, architecture)
    for instruction in (x for device in devices for x in instructions[device]):
        family = instruction.name.split(".")[0]
        text = kernels.pop("_".join([family, *instruction.types]))
        (operands,) = re.findall(re.escape(instruction.name) + r" (.*);", text)
        given = _registers(r"{(.*?)}", operands)
        d, a, b = _registers(r"ld\.global\.v[24]\.\w+\s+{(.*?)}", text)
        assert _registers(r"st\.global\.v4\.\w+\s+\S+ {(.*?)}", text) == [d]
        d = d[:2] if instruction.d == "binary16" else d
        if family == "mma":
            assert given == [d, a, b[:2], d]
        else:
            assert given == [d]
            assert _registers(r"st\.shared\.v4\.\w+\s+\S+ {(.*?)}", text) == [a, b]
    assert all("trap;" in text and "mma." not in text for text in kernels.values())


@pytest.mark.parametrize(("version", "accumulators"), [(12030, []), (12060, ["f32"] * 4)])
def test_an_older_cuda_is_given_no_instruction_that_it_lacks(version, accumulators):
    """The PTX ISA has 8-bit mma into f32 from version 8.4, and into f16 from 8.7."""
    options = ["-std=c++17", "-arch=compute_90a", f"-DNVCC_VERSION={version}", "-ptx", "-o", "-"]
    ptx = subprocess.check_output([_tool("nvcc"), *options, HARNESS / "cuda" / "harness.cu"])
    assert re.findall(r"\bmma\.sync\S+k32\.row\.col\.(\w+)", ptx.decode()) == accumulators
    assert ptx.count(b"wgmma.mma_async") == 12


def test_the_machine_code_uses_the_tensor_cores(cuda):
    wheel = Path(sysconfig.get_path("purelib")) / "nvidia" / "cu13" / "bin" / "nvdisasm"
    found = {}
    for architecture in "89", "90a":
        (cubin,) = cuda.glob(f"*_{architecture}.cubin")
        code = subprocess.check_output([_tool("nvdisasm", wheel), "-c", cubin], text=True)
        for name, body in re.findall(r"\n\.text\.(\w+):(.*?)(?=\n//-|\Z)", code, re.DOTALL):
            found[architecture, name] = set(re.findall(r"\b([A-Z]+MMA)\.", body))
    assert len(found) == 2 * 25
    for (architecture, name), opcodes in found.items():
        narrow = "_e" in name
        if name.startswith("mma"):
            # Hopper widens 8-bit operands, which is why it has a second model for them.
            assert opcodes == {"QMMA" if narrow and architecture == "89" else "HMMA"}, name
        elif name.startswith("wgmma") and architecture == "90a":
            assert opcodes == {"QGMMA" if narrow else "HGMMA"}, name


def _assert_starts_or_refuses(program):
    ran = subprocess.run([program], input="stdmm 1\n", capture_output=True, text=True)
    last = ran.stdout.splitlines()[-1].split()[0]
    assert (ran.returncode, last) in {(0, "ready"), (2, "refuse")}
    assert "small integers" not in ran.stdout


def test_the_cuda_harness_links(cuda, host_objects):
    objects = [shutil.copy(path, cuda / f"{name}.o") for name, path in host_objects.items()]
    subprocess.run(
        [_tool("nvcc"), "-o", cuda / "program", cuda / "harness.o", *objects], check=True
    )
    _assert_starts_or_refuses(cuda / "program")


@pytest.fixture(scope="module")
def hip():
    """The command that compiles the HIP harness. Older releases of clang do not know gfx942."""
    clang = _tool("clang++-19", "amdclang++", *(f"clang++-{n}" for n in (22, 21, 20, 18, 17)))
    if not any(Path(root, "include/hip/hip_runtime.h").exists() for root in ("/usr", "/opt/rocm")):
        pytest.skip("needs the HIP headers (libamdhip64-dev)")
    options = ["-std=c++17", "-O2", "-Wall", "-Wextra", "-Werror", "-nogpulib"]
    return [clang, *options, HARNESS / "hip" / "harness.hip"]


@pytest.mark.parametrize("architecture", ["gfx90a", "gfx942"])
def test_each_hip_kernel_has_its_instruction(hip, instructions, architecture):
    options = [f"--offload-arch={architecture}", "--cuda-device-only", "-S", "-o", "-"]
    code = subprocess.check_output([*hip, *options], text=True)
    kernels = re.findall(r"\nmfma_(\w+):(.*?)\.Lfunc_end", code, re.DOTALL)
    assert len(kernels) == 9
    expected = {instruction.name for instruction in instructions[f"{architecture} mfma"]}
    for end, body in kernels:
        name = f"v_mfma_f32_{end}"
        assert re.findall(r"v_mfma\w+", body) == [name] * (name in expected)
        assert ("s_trap" in body) != (name in expected)


def test_the_hip_harness_links(hip, host_objects, tmp_path):
    bundler = subprocess.check_output([hip[0], "-print-prog-name=clang-offload-bundler"], text=True)
    if shutil.which(bundler.strip()) is None:
        pytest.skip("needs clang-offload-bundler (clang-tools-19)")
    targets = ["--offload-arch=gfx90a", "--offload-arch=gfx942"]
    subprocess.run([*hip, *targets, "-c", "-o", tmp_path / "harness.o"], check=True)
    objects = [tmp_path / "harness.o", *host_objects.values()]
    libraries = ["-L/opt/rocm/lib", "-Wl,-rpath,/opt/rocm/lib", "-lamdhip64"]
    subprocess.run([hip[0], "-o", tmp_path / "program", *objects, *libraries], check=True)
    _assert_starts_or_refuses(tmp_path / "program")


def test_the_hosts_sources_leave_the_device_nothing_unresolved(hip, tmp_path):
    """hipcc compiles them as HIP too. They need none of its headers, which are slow to read."""
    options = ["-std=c++17", "-O2", "-nogpulib", "-nogpuinc", "--offload-arch=gfx942"]
    sources = ["-x", "hip", "--cuda-device-only", "-c", *(HARNESS / "gpu").glob("*.cpp")]
    subprocess.run([hip[0], *options, *sources], cwd=tmp_path, check=True)
    assert len(list(tmp_path.iterdir())) == len(sources) - 4
