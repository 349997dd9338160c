"""The logits of four public models. Their inputs are made from integers, with no tokenizer."""

from collections.abc import Iterator
from math import prod
from typing import Any

import torch
from torch import Tensor

from stdmm import InputError

MODELS = {
    "smollm2": ("HuggingFaceTB/SmolLM2-135M-Instruct", "AutoModelForCausalLM"),
    "distilgpt2": ("distilbert/distilgpt2", "AutoModelForCausalLM"),
    "resnet-50": ("microsoft/resnet-50", "AutoModelForImageClassification"),
    "whisper-tiny": ("openai/whisper-tiny", "AutoModelForSpeechSeq2Seq"),
}
TOKENS, PADDING = 8, 3


def load(name: str, dtype: torch.dtype, device: str) -> Any:
    """From the Hub, or its cache. Only safetensors weights are read, and no code of the model's."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source, kind = MODELS[name]
    try:
        model = getattr(transformers, kind).from_pretrained(
            source, dtype=dtype, use_safetensors=True
        )
    except OSError as error:
        raise InputError(
            f"cannot load {source} ({' '.join(str(error).split())[:240]}): connect to the Hugging "
            "Face Hub once, or ask for the fingerprint 'training', which needs no download"
        ) from None
    return model.eval().to(device)


def _integers(shape: tuple[int, ...], modulus: int, device: Any) -> Tensor:
    places = torch.arange(1, prod(shape) + 1, device=device)
    return (places * (places + 7919) % modulus).view(shape)


def _signal(shape: tuple[int, ...], model: Any) -> Tensor:
    return (_integers(shape, 251, model.device) - 125).to(model.dtype) * 2.0**-7


def _padded(model: Any, tokens: Tensor, before: int) -> Tensor:
    """In a batch, beside a longer sequence."""
    batch = _integers((2, TOKENS + PADDING), 997, tokens.device)
    mask, own = torch.ones_like(batch), slice(before, before + TOKENS)
    mask[0] = 0
    batch[0, own], mask[0, own] = tokens[0], 1
    positions = (mask.cumsum(1) - 1).clamp(min=0)
    return model(batch, attention_mask=mask, position_ids=positions).logits[:1, own]


def _token_by_token(model: Any, tokens: Tensor) -> Tensor:
    cache: dict[str, Any] = {}
    logits = []
    for token in tokens.split(1, dim=1):
        output = model(token, use_cache=True, **cache)
        # Transformers has had both names for it.
        name = "cache" if "cache" in output else "past_key_values"
        cache = {name: output[name]}
        logits.append(output.logits)
    return torch.cat(logits, 1)


@torch.no_grad()
def ways(name: str, model: Any) -> Iterator[tuple[str, list[Tensor]]]:
    """The logits, by each way of computing them."""
    tokens = _integers((1, TOKENS), 10_007, model.device)
    if name == "resnet-50":
        yield "whole", [model(_signal((1, 3, 224, 224), model)).logits]
    elif name == "whisper-tiny":
        yield "whole", [model(_signal((1, 80, 3000), model), decoder_input_ids=tokens).logits]
    else:
        yield "whole", [model(tokens).logits]
        yield "padded on the left", [_padded(model, tokens, PADDING)]
        yield "padded on the right", [_padded(model, tokens, 0)]
        yield "token by token", [_token_by_token(model, tokens)]
