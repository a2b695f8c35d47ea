"""Trains a small convolutional network on made-up images, on the GPU if there is one."""

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

CLASSES = 10
EPOCHS = 3


def make_images(count: int) -> TensorDataset:
    """Each class is a fixed pattern under noise, so that there is something to learn."""
    patterns = torch.randn(CLASSES, 3, 32, 32)
    labels = torch.randint(CLASSES, (count,))
    return TensorDataset(patterns[labels] + 2 * torch.randn(count, 3, 32, 32), labels)


def make_model() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(3, 32, kernel_size=3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(32, 64, kernel_size=3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(64 * 8 * 8, CLASSES),
    )


def main() -> None:
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    batches = DataLoader(make_images(4096), batch_size=64, shuffle=True, num_workers=2)
    model = make_model().to(device)
    optimizer = torch.optim.Adam(model.parameters())

    for epoch in range(1, EPOCHS + 1):
        total_loss = 0.0
        for images, labels in batches:
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(images.to(device)), labels.to(device))
            loss.backward()
            optimizer.step()
            total_loss += loss.item()
        print(f"epoch {epoch} on {device}: loss {total_loss / len(batches):.4f}")


if __name__ == "__main__":
    main()
