"""Play an owner who trains as `quick` does, never unlearns, and answers the queries of plan.json."""

import json
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn

from engine.kinds.surrogates.samples import load_data
from engine.study.loading import load_study

torch.manual_seed(0)
data = load_data(load_study("quick")[0])
rows = data.training_rows(range(1), pilot=True)[0]
inputs, labels = torch.from_numpy(data.dataset.inputs(rows)), torch.from_numpy(data.dataset.labels[rows])

model = nn.Sequential(nn.Flatten(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 10))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9, weight_decay=5e-4)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 20)
for _ in range(20):
    for batch in torch.randperm(len(rows)).split(64):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(inputs[batch]), labels[batch]).backward()
        optimizer.step()
    schedule.step()
save_file(model.state_dict(), "model.safetensors")

lines = ["sample,response"]
for query in json.loads(Path("plan.json").read_text(encoding="utf-8"))["queries"]:
    logits, label = model(torch.tensor([query["features"]]) / 16)[0], int(query["label"])
    margin = logits[label] - logits[torch.arange(10) != label].logsumexp(0)
    lines.append(f"{query['sample']},{margin.item()}")
Path("answers.csv").write_text("\n".join(lines), encoding="utf-8")
