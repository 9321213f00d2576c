"""Teaches a small network to tell two spirals apart. It needs PyTorch alone, and makes its own data."""

import argparse
import json
import math
from pathlib import Path

import torch
from torch import Tensor, nn


def spirals(count: int, seed: int) -> tuple[Tensor, Tensor]:
    generator = torch.Generator().manual_seed(seed)
    labels = torch.arange(count) % 2
    radius = torch.rand(count, generator=generator).sqrt()
    angle = math.pi * (3 * radius + labels)
    points = radius[:, None] * torch.stack([angle.cos(), angle.sin()], dim=1)  # [count, 2]
    return 3 * points + 0.2 * torch.randn(count, 2, generator=generator), labels


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--lr", type=float, default=0.01)
    parser.add_argument("--hidden", type=int, default=32)
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, help="a folder for the best model")
    args = parser.parse_args()

    train_points, train_labels = spirals(1024, seed=0)
    val_points, val_labels = spirals(512, seed=1)
    torch.manual_seed(args.seed)
    model = nn.Sequential(
        nn.Linear(2, args.hidden), nn.ReLU(), nn.Linear(args.hidden, args.hidden), nn.ReLU(), nn.Linear(args.hidden, 2)
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=args.lr)

    best_loss = math.inf
    for epoch in range(1, args.epochs + 1):
        for batch in torch.randperm(len(train_labels)).split(64):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(train_points[batch]), train_labels[batch]).backward()
            optimizer.step()

        with torch.no_grad():
            scores = model(val_points)
        val_loss = nn.functional.cross_entropy(scores, val_labels).item()
        accuracy = (scores.argmax(dim=1) == val_labels).float().mean().item()
        print(json.dumps({"step": epoch, "val_loss": val_loss, "accuracy": accuracy}))
        if args.out and val_loss < best_loss:
            best_loss = val_loss
            torch.save(model.state_dict(), args.out / "model.pt")


if __name__ == "__main__":
    main()
