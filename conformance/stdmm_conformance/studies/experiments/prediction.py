"""Whether a linear map of the last hidden state predicts the mismatch on held-out passages."""

import torch
from torch import Tensor

from stdmm_conformance.files.markdown import table
from stdmm_conformance.studies.bench import AMD, LENGTH, NVIDIA, Bench
from stdmm_conformance.studies.mismatch.metrics import estimate
from stdmm_conformance.studies.results import Result

_FOLDS = 4
_PENALTIES = (1e-3, 1e-1, 1e1)


def explained(states: Tensor, errors: Tensor, penalty: float) -> tuple[str, str]:
    """The share of the squared error that a ridge regression removes: fitted, and held out.

    Both tensors are (passages, positions, width). Every passage is held out once.
    """
    passages, positions = states.shape[:2]
    x, y = states.double().flatten(0, 1), errors.double().flatten(0, 1)
    # Only inner products of errors are needed, and there are far fewer of them than logits.
    kernel, products = x @ x.T, y @ y.T
    kernel += kernel.diagonal().mean() / x.shape[1]
    ridge = penalty * kernel.diagonal().mean()
    folds = torch.arange(passages).repeat_interleave(positions) * _FOLDS // passages

    def removed(fitted: Tensor) -> Tensor:
        system = kernel[fitted][:, fitted] + ridge * torch.eye(int(fitted.sum()))
        residual = torch.eye(len(x), dtype=torch.float64)
        residual[:, fitted] -= torch.linalg.solve(system, kernel[fitted]).T
        return products.diagonal() - ((residual @ products) * residual).sum(1)

    def text(gains: Tensor) -> str:
        sums = (z.reshape(passages, -1).sum(1).tolist() for z in (gains, products.diagonal()))
        return estimate(list(zip(*sums, strict=True))).text(True)

    held_out = sum(removed(folds != fold) * (folds == fold) for fold in range(_FOLDS))
    return text(removed(folds >= 0)), text(held_out)


def run(bench: Bench) -> Result:
    reference, target = bench.run(NVIDIA), bench.run(AMD)
    mismatch = reference.logits.float() - target.logits.float()
    # A control: as much error again, of a kind that a linear map can learn.
    generator = torch.Generator().manual_seed(0)
    planted = target.hidden.float()
    for width in (32, mismatch.shape[-1]):
        planted = planted @ torch.randn(planted.shape[-1], width, generator=generator)
    control = mismatch + planted * (mismatch.norm() / planted.norm())
    rows = [
        [
            f"{penalty:g}",
            *explained(target.hidden, mismatch, penalty),
            explained(target.hidden, control, penalty)[1],
        ]
        for penalty in _PENALTIES
    ]
    caption = (
        f"The share of the squared logit difference that is removed; {len(mismatch)} passages of "
        f"{LENGTH} tokens, in {_FOLDS} folds. The penalty is relative to the states' mean "
        "squared norm."
    )
    headings = "ridge penalty", "on the fitted passages", "held out", "control, held out"
    return Result([caption, table(headings, rows)])
