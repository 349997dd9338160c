import math

import numpy as np
import pytest

from stdmm_conformance.hardware import accuracy


def test_cutting_toward_zero_shows_as_a_bias():
    blocked, hopper = (accuracy.measure(x, "binary16", 8, (64, 256)) for x in ("blocked", "h100"))
    assert abs(blocked.bias[-1]) < blocked.error[-1] / 2 < 1
    assert hopper.bias[-1] < 2 * hopper.bias[0] < 0
    assert hopper.error[-1] > 3 * blocked.error[-1]


def test_error_and_bias_are_those_of_correctly_rounded_sums():
    rng, side = np.random.default_rng(0), 3
    places = list(np.ndindex(side, side))
    products, results = {x: [] for x in places}, dict.fromkeys(places, 0.0)
    rms, bias = [], []
    for step in (16, 48):
        a, b = (rng.standard_normal(x).astype(np.float16) for x in ((side, step), (step, side)))
        errors = []
        for i, j in places:
            # Each product, and each sum of them, is exact in binary64.
            more = [float(x) * float(y) for x, y in zip(a[i], b[:, j], strict=True)]
            products[i, j] += more
            results[i, j] = float(np.float32(math.fsum([results[i, j], *more])))
            truth = math.fsum(products[i, j])
            errors.append((abs(results[i, j]) - abs(truth)) * 2**24 / math.hypot(*products[i, j]))
        rms.append(math.hypot(*errors) / side)
        bias.append(sum(errors) / side**2)
    curve = accuracy.measure("exact", "binary16", side, (16, 64))
    assert min(rms) > 0.1
    assert curve == (pytest.approx(rms), pytest.approx(bias))


def test_each_panel_draws_its_own_arithmetics_curves(monkeypatch):
    figure_module, figures = pytest.importorskip("matplotlib.figure"), []
    monkeypatch.setattr(
        figure_module.Figure, "savefig", lambda self, *_, **__: figures.append(self)
    )
    lengths = [64, 128, 256, 512, 1024, 2048, 4096]
    ours = accuracy.Curve([1, 2, 3, 4, 5, 6, 7], [0, 1, 0, -1, 0, 1, 0])
    theirs = accuracy.Curve([9, 20, 30, 40, 50, 60, 70], [-8, -9, -10, -11, -12, -13, -14])
    accuracy.plot({"blocked": {"16-bit": ours}, "mine": {"8-bit": theirs}}, "svg")
    panels = figures[0].axes
    assert {
        x.get_title(): {y.get_label(): list(y.get_ydata()) for y in x.lines} for x in panels
    } == {
        "blocked": {"error, 16-bit": ours.error, "bias, 16-bit": ours.bias},
        "mine": {"error, 8-bit": theirs.error, "bias, 8-bit": theirs.bias},
    }
    for panel in panels:
        assert [list(line.get_xdata()) for line in panel.lines] == [lengths, lengths]
        shaded = {tuple(point) for point in panel.collections[0].get_paths()[0].vertices}
        assert shaded >= set(zip(lengths, ours.error, strict=True))
