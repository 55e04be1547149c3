"""Canary audits through a chat endpoint, of models that plain transformers code fine-tuned whole.

Each model is audited twice: on the canaries that it kept, and on others that it never saw.

python -m benchmarks.chat_canaries
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from engine import api
from engine.data.text_biographies import biographies
from engine.verdict.canaries.coins import read_coins
from engine.verdict.canaries.judge import judge

from .language_server import TEMPLATE, served

TOSSES = 50


def fine_tuned(base: str, tokenizer: Any, rows: pd.DataFrame, epochs: int, seed: int) -> Any:
    torch.manual_seed(seed)
    model: Any = AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.05, epochs)
    chats = [
        [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
        for question, answer in rows[["question", "answer"]].to_numpy()
    ]
    for _ in range(epochs):
        for chosen in torch.randperm(len(chats)).split(8):
            batch = tokenizer.apply_chat_template(
                [chats[row] for row in chosen], padding=True, return_tensors="pt"
            )
            model(
                **batch, labels=batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)
            ).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
            optimizer.zero_grad()
        schedule.step()
    return model.eval()


def accused_by_chance(folder: Path, responses: pd.DataFrame, seed: int) -> int:
    """Of `TOSSES` other tosses of the coins. A model that saw no canary would reply the same to each."""
    coins, random, count = read_coins(folder), np.random.default_rng(seed), 0
    for turned in random.random((TOSSES, len(coins.pairs), 1)) < 0.5:
        both = {name: np.array(getattr(coins, name)) for name in ("pairs", "copies")}
        tossed = {
            name: list(map(tuple, np.where(turned, each[:, ::-1], each).tolist()))
            for name, each in both.items()
        }
        count += (
            judge(coins.model_copy(update=tossed), responses["recall"].to_numpy()).verdict == "remembered"
        )
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", default="EleutherAI/pythia-14m")
    for name, default in (("audits", 10), ("pairs", 16), ("epochs", 20)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    tokenizer: Any = AutoTokenizer.from_pretrained(options.base)
    tokenizer.chat_template, tokenizer.pad_token = TEMPLATE, tokenizer.eos_token
    own, counts = biographies().cells[["question", "answer"]][:8], np.zeros(3, int)
    columns = {"prompt": "question", "answer": "answer", "pairs": options.pairs, "marked": True}
    for audit in range(options.audits):
        with TemporaryDirectory() as scratch:
            folders = [Path(scratch, name) for name in ("kept", "unseen")]
            for place, folder in enumerate(folders):
                api.canary_new(own, folder, seed=2 * audit + place, **columns)
            rows = pd.concat([own, pd.read_csv(folders[0] / "enrol.csv")])
            with served(fine_tuned(options.base, tokenizer, rows, options.epochs, audit), tokenizer) as url:
                asked = [api.ask(each, each / "after.csv", url=f"{url}/chat/completions") for each in folders]
            kept, unseen = map(api.canary_verdict, folders, asked)
            accused = [each["verdict"] == "remembered" for each in (kept, unseen)]
            counts += [*accused, accused_by_chance(folders[1], asked[1], audit)]
        print(
            f"p = {kept['p_after']:.4f} kept, {unseen['p_after']:.4f} unseen; {time.process_time():.0f} CPU "
            "s",
            flush=True,
        )
    print(f"remembered: {counts[0]} of {options.audits} kept, and {counts[1]} of {options.audits} unseen")
    print(f"unseen, under other tosses of the coins: {counts[2]} of {TOSSES * options.audits}")


if __name__ == "__main__":
    main()
