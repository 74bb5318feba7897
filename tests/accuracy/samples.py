"""The texts and photographs that the models are run on."""

from typing import Any

import numpy as np
import torch
from matplotlib import cbook
from PIL import Image

TEXTS = [
    "When a network gives wrong numbers on an accelerator, you dump each operator and look for the first bad one.",
    "The river had risen overnight, and by morning the old stone bridge was the only way left out of the village.",
    "def mean(values):\n    total = sum(values)\n    return total / len(values) if values else 0.0",
    "Shares fell 3.2% on Tuesday after the company said that its revenue for 2019 would miss every forecast.",
]


def photos(size: int) -> list[Any]:
    """Four crops of the photograph that ships with Matplotlib, normalised as ImageNet models expect."""
    image = Image.open(cbook.get_sample_data("grace_hopper.jpg"))
    crops = []
    for box in (0, 0, 512, 600), (130, 20, 400, 340), (100, 300, 500, 600), (0, 0, 220, 400):
        x = (np.asarray(image.crop(box).resize((size, size))) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        crops.append(torch.tensor(x.transpose(2, 0, 1)[None], dtype=torch.float32).contiguous())
    return crops
