"""A transformers model behind a local server that speaks vLLM's completions and chat completions."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

import torch

TEMPLATE = (
    "{% for turn in messages %}{{ 'Q: ' if turn.role == 'user' else 'A: ' }}{{ turn.content }}"
    "{{ ' ' if turn.role == 'user' else ' ' + eos_token }}{% endfor %}{{ 'A:' if add_generation_prompt }}"
)


def _completion(model: Any, tokenizer: Any, index: int, prompt: str | list[int]) -> dict[str, Any]:
    ids = tokenizer(prompt)["input_ids"] if isinstance(prompt, str) else prompt
    table = model(torch.tensor([ids])).logits[0].log_softmax(1)
    ids = [*ids, int(table[-1].argmax())]
    values = [None, *table[range(len(table)), ids[1:]].tolist()]
    tokens = tokenizer.convert_ids_to_tokens(ids)
    return {
        "index": index,
        "text": tokenizer.decode(ids),
        "logprobs": {"tokens": tokens, "token_logprobs": values},
    }


def _chat(model: Any, tokenizer: Any, body: dict[str, Any]) -> dict[str, Any]:
    given = tokenizer.apply_chat_template(body["messages"], add_generation_prompt=True, return_tensors="pt")
    end, most = tokenizer.eos_token_id, min(body["max_tokens"], 40)
    ids = model.generate(
        given["input_ids"], attention_mask=given["attention_mask"], max_new_tokens=most, pad_token_id=end,
        do_sample=body["temperature"] > 0,
    )  # fmt: skip
    said = tokenizer.decode(ids[0, given["input_ids"].shape[1] :], skip_special_tokens=True)
    return {"index": 0, "message": {"role": "assistant", "content": said}, "finish_reason": "stop"}


@contextmanager
def served(model: Any, tokenizer: Any) -> Iterator[str]:
    """The address up to `/v1`."""

    class Handler(BaseHTTPRequestHandler):
        @torch.no_grad()
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path == "/v1/chat/completions":
                choices = [_chat(model, tokenizer, body)]
            else:
                choices = [_completion(model, tokenizer, *each) for each in enumerate(body["prompt"])]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": choices}).encode())

        def log_message(self, *_: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
