"""Differential tests against MMA-Sim, as a black box. STDMM_CASES sets the cases for each row."""

import os
from typing import NamedTuple

import numpy as np
import pytest

import stdmm
from stdmm.arrays.codes import Encoded
from stdmm.core.formats import FORMATS
from stdmm.core.operands import Operand
from stdmm.core.scaling import SCALED_FORMATS
from stdmm.devices import dot_code
from stdmm_conformance.hardware.captures import read_capture
from stdmm_conformance.hardware.inputs import hard_dots
from stdmm_conformance.hardware.summary import element_format

torch = pytest.importorskip("torch")
nvidia = pytest.importorskip("mmasim.nv_ptx.sim")
amd = pytest.importorskip("mmasim.amd.sim")

CASES = int(os.environ.get("STDMM_CASES", 80))
PTX = {"binary64": "f64", "binary32": "f32", "binary16": "f16", "bfloat16": "bf16"}
TORCH = {
    "binary64": torch.float64,
    "binary32": torch.float32,
    "tf32": torch.float32,
    "binary16": torch.float16,
    "bfloat16": torch.bfloat16,
    "e4m3": torch.float8_e4m3fn,
    "ue4m3": torch.float8_e4m3fn,
    "e5m2": torch.float8_e5m2,
    "e4m3fnuz": torch.float8_e4m3fnuz,
    "e5m2fnuz": torch.float8_e5m2fnuz,
    "e8m0": torch.float8_e8m0fnu,
}


class Row(NamedTuple):
    model: str
    a: str
    b: str
    accumulator: str
    length: int
    unit: type
    architecture: str
    instruction: str


def ptx(model, unit, architecture, pattern, length, pairs, accumulators=("binary32",)):
    for a, b in pairs:
        for c in accumulators:
            names = (element_format(name).name for name in (a, b, c))
            x, y, z = (PTX.get(name, name) for name in names)
            name = pattern.format(k=length, a=x, b=y, c=z)
            yield Row(f"nvidia-{model}", a, b, c, length, unit, architecture, name)


def same(*names):
    return [(name, name) for name in names]


def mixes(*names):
    return [(a, b) for a in names for b in names]


def nvidia_rows():
    mma, both = "m16n8k{k}.{c}.{a}.{b}.{c}", ("binary32", "binary16")
    small = "m8n8k4.{c}.{a}.{b}.{c}"
    yield from ptx("volta", nvidia.MMA, "Volta", small, 4, same("binary16"), both)
    yield from ptx("turing", nvidia.MMA, "Turing", mma, 8, same("binary16"), both)
    for architecture in ("Ampere", "Ada Lovelace", "Hopper", "Blackwell", "RTX Blackwell"):
        unit = architecture.removeprefix("RTX ").split()[0].lower(), nvidia.MMA, architecture
        yield from ptx(*unit, mma, 16, same("binary16"), both)
        yield from ptx(*unit, mma, 16, same("bfloat16"))
        yield from ptx(*unit, mma, 8, same("tf32"))
        yield from ptx(*unit, small, 4, same("binary64"), ["binary64"])
    eight = mixes("e4m3", "e5m2")
    yield from ptx("ada", nvidia.MMA, "Ada Lovelace", mma, 32, eight, both)
    yield from ptx("hopper", nvidia.WGMMA, "Hopper", "m64n8k32.{c}.{a}.{b}", 32, eight, both)
    narrow = [*eight, *same("e3m2", "e2m3", "e2m1"), ("e5m2", "e2m1"), ("e2m3", "e3m2")]
    pattern = "m64n8k32.kind::f8f6f4.{c}.{a}.{b}"
    yield from ptx("blackwell", nvidia.TCGen05MMA, "Blackwell", pattern, 32, narrow, both)
    unit = nvidia.TCGen05MMABlockScale, "Blackwell"
    pattern = "m128n8k{k}.kind::%s.f32.{a}.{b}.%s"
    mx = [*mixes("mxfp8-e4m3", "mxfp8-e5m2"), *same("mxfp6-e3m2", "mxfp6-e2m3")]
    mx_pattern = pattern % ("mxf8f6f4.block32", "ue8m0")
    yield from ptx("blackwell", *unit, mx_pattern, 32, [*mx, ("mxfp8-e4m3", "mxfp4")])
    yield from ptx("blackwell-mxf8f6f4", *unit, mx_pattern, 32, same("mxfp4"))
    yield from ptx("blackwell", *unit, pattern % ("mxf4.block32", "ue8m0"), 64, same("mxfp4"))
    yield from ptx("blackwell", *unit, pattern % ("mxf4nvf4.block16", "ue4m3"), 64, same("nvfp4"))


def amd_rows():
    fnuz = {"e4m3fnuz": "fp8", "e5m2fnuz": "bf8"}
    for model, a, b, length, suffix in [
        ("cdna1", "binary16", None, 16, "f32_16x16x16f16"),
        ("cdna1", "bfloat16", None, 8, "f32_16x16x8bf16"),
        ("cdna1", "binary32", None, 4, "f32_16x16x4f32"),
        ("cdna2", "binary16", None, 16, "f32_16x16x16f16"),
        ("cdna2", "bfloat16", None, 8, "f32_32x32x8bf16_1k"),
        ("cdna2-legacy", "bfloat16", None, 4, "f32_32x32x4bf16"),
        ("cdna2", "binary32", None, 4, "f32_16x16x4f32"),
        ("cdna2", "binary64", None, 4, "f64_16x16x4f64"),
        ("cdna3", "binary16", None, 16, "f32_16x16x16_f16"),
        ("cdna3", "bfloat16", None, 16, "f32_16x16x16_bf16"),
        ("cdna3", "tf32", None, 8, "f32_16x16x8_xf32"),
        ("cdna3", "binary32", None, 4, "f32_16x16x4_f32"),
        ("cdna3", "binary64", None, 4, "f64_16x16x4_f64"),
        *(("cdna3", a, b, 16, f"f32_32x32x16_{fnuz[a]}_{fnuz[b]}") for a, b in mixes(*fnuz)),
    ]:
        c = "binary64" if a == "binary64" else "binary32"
        yield Row(f"amd-{model}", a, b or a, c, length, amd.MFMA, model[:5].upper(), suffix)


def tensor(codes, format, packed=False):
    """PTX packs e2m1 in pairs for K = 64, and otherwise holds it in the middle of a byte."""
    if format.name == "e2m1":
        codes = codes[:, 0::2] | codes[:, 1::2] << 4 if packed else codes << 2
    signed = torch.from_numpy(np.ascontiguousarray(codes).view(f"i{codes.itemsize}"))
    return signed.view(TORCH.get(format.name, torch.uint8))


def scales(rng, scaled, length):
    """Near one another in a row, or anywhere, NaN and zero included."""
    top = (1 << scaled.scale.bits) - 1
    spread = rng.choice([0, 2, 12, 40, top], (CASES, 1))
    offsets = rng.integers(-spread, spread + 1, (CASES, length // scaled.block))
    codes = np.clip(rng.integers(0, top, (CASES, 1)) + offsets, 0, top - 1)
    return np.where(rng.random(codes.shape) < 0.005, top, codes).astype(np.uint8)


def follow_scales(c, scaled, scale_codes):
    """Keep every other c near its products, once those are scaled."""
    a, b = (Encoded(x[:, 0], s.scale).binary64() for x, s in zip(scale_codes, scaled, strict=True))
    with np.errstate(all="ignore"):
        moved = (c.view(np.float32) * a * b).astype(np.float32).view(np.uint32)
    return np.where(np.arange(len(c)) % 2, c, moved)


def compare(row):
    """The inputs, then our codes and MMA-Sim's."""
    rng = np.random.default_rng(list(repr(row[:5]).encode()))
    formats = [element_format(name) for name in (row.a, row.b, row.accumulator)]
    dots = hard_dots(rng, *formats, CASES, row.length)
    scaled = [SCALED_FORMATS.get(name) for name in (row.a, row.b)]
    scale_codes = [scales(rng, s, row.length) if s else np.zeros((CASES, 0), int) for s in scaled]
    if all(scaled):
        dots = dots._replace(c=follow_scales(dots.c, scaled, scale_codes))
    sides = [
        [Operand(format, x, s, y) for x, y in zip(codes.tolist(), factors.tolist(), strict=True)]
        for format, codes, s, factors in zip(formats, dots, scaled, scale_codes, strict=False)
    ]
    kinds = [s or format for s, format in zip(scaled, formats, strict=False)]
    rule = stdmm.load_model(row.model).select(*kinds, formats[2])
    ours = [dot_code(rule, a, b, c) for a, b, c in zip(*sides, dots.c.tolist(), strict=True)]
    arguments = [tensor(x, f, row.length == 64) for x, f in zip(dots, formats, strict=True)]
    arguments += [tensor(x, s.scale) for x, s in zip(scale_codes, scaled, strict=True) if s]
    theirs = row.unit(row.architecture, row.instruction).dpa(*arguments).numpy()
    return dots, sides, np.array(ours, dots.c.dtype), theirs.view(dots.c.dtype)


ROWS = [*nvidia_rows(), *amd_rows()]


def documented(row, c, ours, theirs):
    """Which cases may differ, by the list in docs/evidence/device-models.md."""
    format = FORMATS[row.accumulator]
    c, x, y = (Encoded(codes, format).binary64() for codes in (c, ours, theirs))
    if row.a in ("binary32", "binary64"):
        return np.isnan(x) & np.isnan(y)
    if row.model.startswith("nvidia"):
        return np.zeros(len(x), bool)
    allowed = np.isnan(x) & np.isnan(y)
    if row.model != "amd-cdna3":
        return allowed | ((ours == format.sign_mask) & (theirs == 0))
    if "fnuz" in row.a:
        allowed |= ~np.isfinite(c) & ~np.isfinite(x)
    return allowed


@pytest.mark.parametrize("row", ROWS, ids=lambda row: "-".join((*row[:4], row.architecture)))
def test_models_agree_with_mmasim(row):
    dots, _, ours, theirs = compare(row)
    differing = np.flatnonzero((ours != theirs) & ~documented(row, dots.c, ours, theirs))
    assert [(i, hex(ours[i]), hex(theirs[i])) for i in differing] == []
    values = Encoded(ours, FORMATS[row.accumulator]).binary64()
    assert np.mean(np.isfinite(values) & (values != 0)) > 0.15


def test_the_captures_side_with_the_model_on_cdna3(captures):
    records = {r.line: r for r in read_capture(captures / "amd" / "mi300x.txt.gz").records}

    def simulated(record):
        a, b = (tensor(np.uint8([side.codes]), side.format) for side in (record.a, record.b))
        c = tensor(np.uint32([record.c]), FORMATS["binary32"])
        return amd.MFMA("CDNA3", record.instruction.removeprefix("v_mfma_")).dpa(a, b, c)

    assert records[186].d == 0xFFC00000
    assert simulated(records[186]).view(torch.int32).item() == 0x7FFFFFFF
    for line in (144, 145, 187):
        assert records[line].c == records[line].d == 0x7F800000
        assert simulated(records[line]).isfinite().item()
