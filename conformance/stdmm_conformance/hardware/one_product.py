"""Draw one ordinary dot product as several devices compute it.

Run: python -m stdmm_conformance.hardware.one_product docs/images/one-product.png
"""

import argparse
import io
from pathlib import Path

import numpy as np

import stdmm
from stdmm.files import check_writable, write_atomically
from stdmm_conformance.system.extras import require_extra

LENGTH = 4096
STANDARD = {"exact": "stdmm exact", "blocked": "stdmm blocked"}
DEVICES = {
    "nvidia-ampere": "NVIDIA A100",
    "nvidia-hopper": "NVIDIA H100",
    "amd-cdna2": "AMD MI250",
    "amd-cdna3": "AMD MI300X",
    "amd-rdna3": "AMD W7900",
    "x86-avx512-bf16": "x86 AVX-512",
    "arm-bf16": "Arm BF16",
}


def results() -> dict[str, np.float32]:
    """By label. The operands are normal random values from the seed 0, rounded to bfloat16."""
    a, b = stdmm.convert(np.random.default_rng(0).normal(size=(2, LENGTH)), "bfloat16")
    labels = (STANDARD | DEVICES).items()
    return {label: np.float32(stdmm.matmul(a, b, arithmetic=name)) for name, label in labels}


def picture(found: dict[str, np.float32]) -> bytes:
    """A bar for each result's distance from the exact one, as a PNG."""
    from matplotlib.figure import Figure

    exact = found[STANDARD["exact"]]
    ulps = [float((x - exact) / abs(np.spacing(exact))) for x in found.values()]
    colours = ["#1f845a" if label in STANDARD.values() else "#c9372c" for label in found]
    figure = Figure(figsize=(8, 3.3), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.bar_label(axes.barh(list(found), ulps, 0.55, color=colours), fmt="%+.0f", padding=3)
    axes.axvline(0, color="0.3", linewidth=0.8)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set_xlabel("distance from the exact result, in units in the last place of binary32")
    axes.set_title(f"One dot product of {LENGTH:,} bfloat16 pairs, on bit-accurate device models")
    values = [f"{x:.6f}  {int(x.view(np.uint32)):08x}" for x in found.values()]
    axes.secondary_yaxis("right").set_yticks(range(len(found)), values, family="monospace")
    image = io.BytesIO()
    figure.savefig(image, format="png")
    return image.getvalue()


def main() -> None:
    """Write the picture to the file that the command line names."""
    parser = argparse.ArgumentParser(description="Draw one dot product on several devices.")
    parser.add_argument("png", help="the file to write")
    path = parser.parse_args().png
    try:
        check_writable(Path(path))
        require_extra("torch", "the picture", "matplotlib")
        write_atomically(path, picture(results()))
    except stdmm.InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
