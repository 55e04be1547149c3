"""Tiny random language models, with a tokenizer of whole words."""

from functools import cache

import numpy as np
import pandas as pd
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from engine.models.language.base import Base
from engine.models.language.encoding import encode
from engine.models.language.stack import Stack
from engine.models.language.tokens import Tokens
from engine.study.training import ModelSettings

WORDS = [f"w{number}" for number in range(60)]
_SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
_LLAMA = _SIZES | {"intermediate_size": 48, "num_key_value_heads": 1}
ARCHITECTURES = {
    "gpt2": _SIZES,
    "gpt_neox": _SIZES | {"intermediate_size": 48},
    "llama": _LLAMA,
    "gemma2": _LLAMA | {"head_dim": 16, "final_logit_softcapping": 2.0},
    "bert": _SIZES | {"intermediate_size": 48},
}


@cache
def tokenizer():
    words = Tokenizer(models.WordLevel({word: i for i, word in enumerate(["<s>", "?", *WORDS])}, "?"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=words, bos_token="<s>", unk_token="?")


@cache
def chat_tokenizer():
    """Three words make way for marks. As in Gemma, a turn does not end with the end of text."""
    marks = ["<user>", "<model>", "<end>"]
    vocabulary = ["<s>", "?", *WORDS[:56], *marks, WORDS[59]]
    words = Tokenizer(models.WordLevel({word: i for i, word in enumerate(vocabulary)}, "?"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    words.add_special_tokens(marks)
    template = (
        "<s> {% for turn in messages %}{{ '<user>' if turn.role == 'user' else '<model>' }} "
        "{{ turn.content }} <end> w59 {% endfor %}{{ '<model>' if add_generation_prompt }}"
    )
    special = {"bos_token": "<s>", "eos_token": "<s>", "unk_token": "?"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=words, chat_template=template, **special)


@cache
def model(architecture="llama"):
    shared = {"vocab_size": 62, "initializer_range": 0.2, "bos_token_id": 0, "eos_token_id": 0}
    config = transformers.AutoConfig.for_model(architecture, **shared, **ARCHITECTURES[architecture])
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return transformers.AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)


def saved(folder, architecture="llama"):
    model(architecture).save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return folder


def sentences(count, seed=0, longest=9):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(WORDS, random.integers(3, longest))) for _ in range(count)]


def stack(architecture="llama", adapters=3, *, moved=False):
    """On 20 texts, of which every other has a prompt. `moved` adapters differ from the base."""
    base = Base(model(architecture), ModelSettings(rank=2, alpha=6))
    prompts = [text * (place % 2) for place, text in enumerate(sentences(20, seed=1))]
    weights = torch.stack([base.new_adapter(seed) for seed in range(adapters)])
    weights += moved * 0.05 * torch.randn(weights.shape, generator=torch.Generator().manual_seed(0))
    return Stack(base, Tokens.of(encode(tokenizer(), prompts, sentences(20), 32)), weights)


STUDY = """
[data]
source = "texts.csv"
text = "text"
validation = 16
[model]
kind = "language"
base = "./base"
[train]
models = 16
epochs = 8
batch_size = 12
optimizer = "adam"
learning_rate = 0.02
[forget]
size = 8
[unlearn]
methods = ["npo"]
etas = [0.5]
epochs = 2
strength = 0.005
[audit]
max_budget = 8
repeats = 2
decoys = 1000
protocols = ["forget", "target"]
"""


def study_file(folder):
    """56 texts of 28 people."""
    saved(folder / "base")
    table = {"text": sentences(56), "question": sentences(56, seed=2), "person": np.arange(56) // 2}
    pd.DataFrame(table).to_csv(folder / "texts.csv", index=False)
    (folder / "texts.toml").write_text(STUDY)
    return folder / "texts.toml"
