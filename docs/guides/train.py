"""Trains a small image classifier on made-up images. pytorch.md profiles it."""
import argparse
import time

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

BATCH = 32
STEPS = 200


class NoisyImages(Dataset):
    """Adds the noise of a camera's sensor to each image as it is loaded."""

    def __init__(self) -> None:
        self.images = torch.rand(100, 3, 96, 96) * 255

    def __len__(self) -> int:
        return BATCH * STEPS

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        image = self.images[index % 100]
        noisy = torch.poisson(image)
        return noisy / 255, index % 10


def train(model: nn.Module, loader: DataLoader) -> float:
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for images, labels in loader:
        images, labels = images.cuda(), labels.cuda()
        loss = nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return float(loss.item())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=0, help="processes that load images")
    workers = parser.parse_args().workers

    model = nn.Sequential(
        nn.Conv2d(3, 256, 3, padding=1), nn.ReLU(),
        nn.Conv2d(256, 256, 3, padding=1), nn.ReLU(),
        nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(256, 10),
    ).cuda()
    loader = DataLoader(NoisyImages(), batch_size=BATCH, num_workers=workers)
    start = time.perf_counter()
    loss = train(model, loader)
    print(f"{STEPS} steps in {time.perf_counter() - start:.2f} s, loss {loss:.2f}")


if __name__ == "__main__":
    main()

# The lint runs without PyTorch, whose types it then cannot know.
# mypy: disable-error-code="import, misc"
