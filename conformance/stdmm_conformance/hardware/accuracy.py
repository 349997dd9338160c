"""Error and bias against K: `python -m stdmm_conformance.hardware.accuracy PLOT.png`."""

import io
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer

import stdmm
from stdmm.arrays.codes import Array
from stdmm.core.scaling import SCALED_FORMATS
from stdmm.devices import Model, catalogue
from stdmm.files import check_writable, write_atomically
from stdmm_conformance.system.extras import require_extra

# Each is a multiple of every instruction's length, so one chain can be continued to the next.
LENGTHS = (64, 128, 256, 512, 1024, 2048, 4096)
# Each model is measured on the first format of each kind that it has.
KINDS = {
    "16-bit": ("bfloat16", "binary16"),
    "8-bit": ("e4m3", "e4m3fnuz", "mxfp8-e4m3"),
}
COLOURS = {"16-bit": "#0072b2", "8-bit": "#d55e00"}


class Curve(NamedTuple):
    """For each K, in units of 2^-24 times the 2-norm of the products."""

    error: list[float]
    """The root of the mean square."""
    bias: list[float]
    """The mean error in magnitude: negative if results shrink toward zero."""


def _rounded(x: Array, format: str, axis: int) -> tuple[Any, Array]:
    """An operand, and its values."""
    if format in SCALED_FORMATS:
        scaled = stdmm.quantize(x, format, axis=axis)
        return scaled, scaled.dequantize()
    operand = stdmm.convert(x, format)
    return operand, operand.astype(np.float64)


def measure(
    arithmetic: str | Model, format: str, side: int, lengths: tuple[int, ...] = LENGTHS
) -> Curve:
    """The error and bias at each K, on a square product of standard normal values."""
    rng, curve = np.random.default_rng(0), Curve([], [])
    result, truth, squares = None, np.zeros((side, side)), np.zeros((side, side))
    for step in np.diff((0, *lengths)):
        a, a_values = _rounded(rng.standard_normal((side, step)), format, -1)
        b, b_values = _rounded(rng.standard_normal((step, side)), format, -2)
        result = stdmm.matmul(a, b, result, arithmetic=arithmetic)
        # binary64's own error is some 2^-29 of the unit.
        truth += a_values @ b_values
        squares += a_values**2 @ b_values**2
        errors = (result - truth) / np.sqrt(squares) * 2.0**24
        curve.error.append(float(np.sqrt(np.mean(errors**2))))
        curve.bias.append(float(np.mean(errors * np.sign(truth))))
    return curve


def _formats(model: Model) -> dict[str, str]:
    held = {name for instruction in model.instructions for name in instruction.operands}
    found = {kind: [name for name in names if name in held] for kind, names in KINDS.items()}
    return {kind: names[0] for kind, names in found.items() if names}


def _draw(axes: Any, curve: Curve, colour: str, label: str) -> None:
    axes.plot(LENGTHS, curve.error, color=colour, label=f"error, {label}")
    axes.plot(LENGTHS, curve.bias, color=colour, linestyle="--", label=f"bias, {label}")


def plot(curves: dict[str, dict[str, Curve]], image_format: str) -> bytes:
    """A panel for each arithmetic, each with the 16-bit error of `blocked` behind it."""
    from matplotlib.figure import Figure

    rows = -(-len(curves) // 5)
    figure = Figure(figsize=(12, 2.1 * rows + 0.6), layout="constrained")
    panels = figure.subplots(rows, 5, sharey=True, squeeze=False).ravel()
    for axes, (name, kinds) in zip(panels, curves.items(), strict=False):
        yardstick = curves["blocked"]["16-bit"].error
        axes.fill_between(LENGTHS, yardstick, color="0.85", label="error of blocked, 16-bit")
        for kind, curve in kinds.items():
            _draw(axes, curve, COLOURS[kind], kind)
        axes.set_xscale("log", base=2)
        axes.set_yscale("symlog", linthresh=1)
        axes.set_xticks(LENGTHS[::2], labels=map(str, LENGTHS[::2]))
        axes.set_yticks([-1e4, -1e3, -100, -10, -1, 0, 1, 10, 100, 1e3, 1e4])
        axes.set_title(name, fontsize=10)
        axes.grid(alpha=0.25)
    for axes in panels[len(curves) :]:
        axes.remove()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    figure.supxlabel("K")
    figure.supylabel("Units of $2^{-24}$ times the 2-norm of the products")
    image = io.BytesIO()
    figure.savefig(image, format=image_format, dpi=100)
    return image.getvalue()


def main(
    path: Annotated[Path, typer.Argument(help="The .png or .svg file to write.")],
    side: Annotated[int, typer.Option(min=1, max=256, help="Rows and columns measured.")] = 64,
) -> None:
    """Plot every model, and print each one's error and bias at the largest K."""
    if path.suffix not in (".png", ".svg"):
        raise typer.BadParameter("name a .png or .svg file")
    try:
        check_writable(path)
        require_extra("torch", "the plot", "matplotlib")
    except stdmm.InputError as error:
        raise typer.BadParameter(str(error)) from None
    subjects = {"blocked": {kind: names[0] for kind, names in KINDS.items()}}
    subjects |= {name: _formats(model) for name, model in catalogue().items()}
    curves: dict[str, dict[str, Curve]] = {name: {} for name in subjects}
    for name, formats in subjects.items():
        for kind, format in formats.items():
            curve = curves[name][kind] = measure(name, format, side)
            print(f"{name:26} {format:11} error {curve.error[-1]:9.1f}  bias {curve.bias[-1]:9.1f}")
    write_atomically(path, plot(curves, path.suffix[1:]))


if __name__ == "__main__":
    typer.run(main)
