"""Trains a small residual network on made-up images, on the GPU if there is one."""

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

CLASSES = 10
EPOCHS = 3


class Block(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(channels, channels, kernel_size=3, padding=1)
        self.conv2 = nn.Conv2d(channels, channels, kernel_size=3, padding=1)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        inner = self.conv1(images).relu()
        return torch.relu(images + self.conv2(inner))


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, 16, kernel_size=4, stride=4)
        self.layer1 = nn.Sequential(Block(16), Block(16))
        self.head = nn.Linear(16 * 8 * 8, CLASSES)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features = self.layer1(self.stem(images))
        scores: torch.Tensor = self.head(features.flatten(1))
        return scores


def make_images(count: int) -> TensorDataset:
    """Each class is a fixed pattern under noise, so that there is something to learn."""
    patterns = torch.randn(CLASSES, 3, 32, 32)
    labels = torch.randint(CLASSES, (count,))
    return TensorDataset(patterns[labels] + 2 * torch.randn(count, 3, 32, 32), labels)


def main() -> None:
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    batches = DataLoader(make_images(4096), batch_size=64, shuffle=True, num_workers=2)
    model = Network().to(device)
    optimizer = torch.optim.AdamW(model.parameters())

    for epoch in range(1, EPOCHS + 1):
        total_loss = 0.0
        for images, labels in batches:
            optimizer.zero_grad()
            scores = model(images.to(device))
            loss = nn.functional.cross_entropy(scores, labels.to(device))
            loss.backward()
            optimizer.step()
            total_loss += loss.item()
        print(f"epoch {epoch} on {device}: loss {total_loss / len(batches):.4f}")


if __name__ == "__main__":
    main()
