import pytest


def _saved(folder, family, **settings):
    """A small randomly initialised model, with a tokenizer of single bytes."""
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    from tokenizers import Tokenizer, models, pre_tokenizers

    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({symbol: code for code, symbol in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    sizes = {"vocab_size": 256, "hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    ends = {"bos_token_id": None, "eos_token_id": None, "pad_token_id": None}
    config = transformers.AutoConfig.for_model(
        family, initializer_range=0.2, **sizes, **ends, **settings
    )
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def dense(tmp_path_factory):
    return _saved(
        tmp_path_factory.mktemp("dense"), "llama", intermediate_size=96, num_key_value_heads=1
    )


@pytest.fixture(scope="session")
def mixture(tmp_path_factory):
    settings = {"intermediate_size": 32, "num_experts": 6, "num_experts_per_tok": 2}
    return _saved(tmp_path_factory.mktemp("mixture"), "olmoe", **settings)


@pytest.fixture
def coarse(tmp_path):
    """A device so inaccurate that even a small model shows it."""
    from dataclasses import replace

    import stdmm

    hopper = stdmm.load_model("h100")
    instruction = replace(hopper.instructions[0], alignment_bits=5)
    path = tmp_path / "coarse.toml"
    path.write_text(replace(hopper, name="coarse", instructions=(instruction,)).to_toml())
    return path
