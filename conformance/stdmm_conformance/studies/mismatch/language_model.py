"""A Hugging Face causal model, and the arithmetic that it is to run under."""

import inspect
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

import stdmm.torch
from stdmm import InputError
from stdmm.arrays.reading import resolve_format
from stdmm.torch.routing import Routing
from stdmm.torch.tensors import TORCH_DTYPES


class Side:
    """An arithmetic by name. A profile followed by ":torch" takes the PyTorch implementation."""

    def __init__(self, name: Any) -> None:
        in_torch = isinstance(name, str) and name.lower().endswith(":torch")
        self._arithmetic = name[: -len(":torch")] if in_torch else name
        self._engine = "torch" if in_torch else "auto"
        # A wrong name is refused here, before any model is loaded.
        Routing(self._arithmetic, self._engine, False)
        self.name = str(getattr(name, "name", name))
        self.unrouted: Counter[str] = Counter()

    @contextmanager
    def running(self) -> Iterator[Routing]:
        """Inference in this arithmetic. What is not routed is counted, for the report."""
        routed = stdmm.torch.arithmetic(self._arithmetic, engine=self._engine)
        with warnings.catch_warnings(), torch.no_grad(), routed as routing:
            warnings.filterwarnings("ignore", "stdmm left to PyTorch")
            yield routing
        self.unrouted += routing.unrouted
        if not routing.routed:
            raise InputError(
                f"no product could be routed ({next(iter(routing.unrouted), 'there is none')}): "
                "choose another --dtype or arithmetic"
            )


@dataclass(frozen=True)
class LanguageModel:
    """The network and its tokenizer."""

    name: str
    network: Any
    tokenizer: Any

    def encode(self, text: str, room: int = 0, special: bool = True) -> list[int]:
        """The tokens of a text that must leave room for so many more."""
        tokens = list(self.tokenizer(text, add_special_tokens=special)["input_ids"])
        limit = getattr(self.network.config, "max_position_embeddings", None) or 1 << 20
        if not 0 < len(tokens) <= limit - room:
            raise InputError(
                f"{text[:40]!r} has {len(tokens)} tokens, and {room} must follow, but {self.name} "
                f"takes from 1 to {limit}: change the text, or generate fewer tokens"
            )
        return tokens

    def end_tokens(self) -> list[int]:
        """The tokens that end a response."""
        ends = self.network.generation_config.eos_token_id
        return [] if ends is None else [ends] if isinstance(ends, int) else list(ends)

    def forward(self, tokens: Tensor, mask: Tensor, keep: int, cache: Any = None) -> Any:
        """The output, with logits for at least the last `keep` tokens. `cache` has earlier ones."""
        done = 0 if cache is None else tokens.shape[1] - 1
        offered = {
            "position_ids": (mask.cumsum(1) - 1).clamp(min=0)[:, done:],
            "logits_to_keep": keep,
        }
        taken = inspect.signature(self.network.forward).parameters
        options = {name: value for name, value in offered.items() if name in taken}
        if cache is not None:
            options["cache" if "cache" in taken else "past_key_values"] = cache
        return self.network(
            tokens[:, done:],
            attention_mask=mask,
            use_cache=True,
            output_hidden_states=True,
            **options,
        )


def cache_of(output: Any) -> Any:
    """The keys and values so far, under either of their names. Not every model has them."""
    return output.get("cache", output.get("past_key_values"))


def padded(rows: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
    """The tokens, padded on the left to one length, and the mask of the real ones."""
    width = max(map(len, rows))
    tokens = torch.tensor([[0] * (width - len(row)) + list(row) for row in rows])
    return tokens, torch.tensor([[0] * (width - len(row)) + [1] * len(row) for row in rows])


def load(name: str, dtype: str = "bfloat16") -> LanguageModel:
    """Load a model from the Hub or a folder: only safetensors weights, and no code of its own."""
    format = resolve_format(dtype, "--dtype")
    if format.name not in ("bfloat16", "binary16", "binary32"):
        raise InputError(f"--dtype is {dtype}: choose from bfloat16, binary16, binary32")
    folder = Path(name).expanduser()
    if not folder.is_dir() and (name.startswith((".", "/", "~")) or folder.is_file()):
        raise InputError(f"there is no model folder {name}: name the folder that holds config.json")
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source = str(folder) if folder.is_dir() else name
    try:
        network, found = transformers.AutoModelForCausalLM.from_pretrained(
            source,
            dtype=TORCH_DTYPES[format],
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except Exception as error:  # The Hub, the parsers and each model raise classes of their own.
        raise InputError(
            f"cannot load the model {name} ({' '.join(str(error).split())[:240]}): give the Hub "
            "name or the folder of a causal language model with safetensors weights and a tokenizer"
        ) from None
    if missing := sorted(found["missing_keys"]):
        raise InputError(f"{name} lacks weights such as {missing[0]}: give a whole causal model")
    if hasattr(network, "set_experts_implementation"):
        # The default is one grouped kernel, which has no route.
        network.set_experts_implementation("eager")
    return LanguageModel(name, network.eval(), tokenizer)
