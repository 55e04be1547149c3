"""The GPU benchmark's step for language models. Its base is random, so that nothing is downloaded."""

import sys
from tempfile import TemporaryDirectory

import numpy as np
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from engine.kinds.surrogates.samples import load_data
from engine.models.language.learner import LanguageLearner
from engine.study.loading import load_study
from engine.study.surrogates import SurrogateStudy

from ..language import speeds
from .machine import row

PYTHIA_70M = {"hidden_size": 512, "intermediate_size": 2048, "num_hidden_layers": 6, "vocab_size": 50_304}
TINY = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "vocab_size": 500}


def save_random_base(folder: str, sizes: dict[str, int], texts: list[str]) -> None:
    words = Tokenizer(models.WordLevel(unk_token="?"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    trainer = trainers.WordLevelTrainer(vocab_size=sizes["vocab_size"], special_tokens=["<s>", "?"])
    words.train_from_iterator(texts, trainer)
    transformers.PreTrainedTokenizerFast(tokenizer_object=words, bos_token="<s>").save_pretrained(folder)
    config = transformers.AutoConfig.for_model("gpt_neox", num_attention_heads=8, **sizes)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)


def main(rehearse: bool) -> None:
    sizes, adapters, device = (TINY, 2, "cpu") if rehearse else (PYTHIA_70M, 32, "cuda")
    with TemporaryDirectory() as folder:
        study, _ = load_study("language", [f"model.base={folder}"])
        assert isinstance(study, SurrogateStudy)
        data = load_data(study)
        assert data.dataset.texts is not None
        save_random_base(folder, sizes, data.dataset.texts.ravel().tolist())
        rates, ratios = speeds(LanguageLearner(study, data, device), adapters)
    base = "that is tiny" if rehearse else "of Pythia-70M's shape"
    row("setting", f"{adapters} adapters, batch {study.train.batch_size}, a random base {base}")
    row("PEFT in turn", f"{np.median(rates[0]):,.0f} tokens/s")
    spread = f"{np.median(ratios):.2f}× ({ratios.min():.2f} to {ratios.max():.2f})"
    row("ours", f"{np.median(rates[1]):,.0f} tokens/s, {spread}")


if __name__ == "__main__":
    main("--rehearse" in sys.argv)
