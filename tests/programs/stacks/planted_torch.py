"""planted_torch.py CASE: training on a GPU with one cause, on the line marked with its name."""

import gc
import io
import sys
import time
from typing import Any

import torch  # type: ignore

CASE = sys.argv[1]
SECONDS = float(sys.argv[2]) if len(sys.argv) > 2 else 15


class Images(torch.utils.data.Dataset):  # type: ignore[misc]
    def __len__(self) -> int:
        return 1_000_000

    def __getitem__(self, index: int) -> Any:
        if CASE in ("dataset", "workers"):
            index += sum(i * i for i in range(20_000))  # planted: dataset
        return torch.full((256,), index % 7 / 7)


def checkpoint(model: Any) -> None:
    torch.save(model.state_dict(), io.BytesIO())  # planted: checkpoint


def count_positive(output: Any) -> int:
    count = 0
    for row in output[:200]:
        count += row[0].item() > 0  # planted: item
    return count


def train() -> None:
    width = 4096
    layers = [torch.nn.Linear(256, width), torch.nn.Linear(width, width), torch.nn.Linear(width, 8)]
    model = torch.nn.Sequential(*layers).cuda()
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-6)
    loader = torch.utils.data.DataLoader(Images(), 32, num_workers=2 if CASE == "workers" else 0)
    end = time.monotonic() + SECONDS
    for batch in loader:  # planted: loader
        batch = batch.cuda().repeat(1024 if CASE == "backward" else 32, 1)
        optimiser.zero_grad()
        output = model(batch)
        output.square().mean().backward()  # planted: backward
        optimiser.step()
        if CASE == "item":
            count_positive(output)
        if CASE == "checkpoint":
            checkpoint(model)
        if CASE == "collect":
            gc.collect()  # planted: collect
        if CASE == "sleep":
            time.sleep(0.02)  # planted: sleep
        if time.monotonic() > end:
            return


if __name__ == "__main__":
    train()
