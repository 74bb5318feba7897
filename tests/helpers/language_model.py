"""A small language model with a KV cache, and ways to run it."""

import torch
from torch import nn
from torch.nn import functional

WIDTH, HEADS, VOCABULARY = 64, 4, 96
PROMPT = torch.tensor([7, 31, 2, 88, 45, 13])


class Norm(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.epsilon = nn.Parameter(torch.rand(WIDTH) + 0.5), 1e-6

    def forward(self, x):
        wide = x.float()
        return (wide * (wide.square().mean(-1, keepdim=True) + self.epsilon).rsqrt()).to(x.dtype) * self.weight


def attention_in_parts(q, k, v, scale):
    return (q @ k.mT * scale).softmax(-1) @ v


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.q, self.k, self.v, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.kernel, self.scale, self.cache = attention_in_parts, 0.25, None

    def forward(self, x):
        q, k, v = (each(x).view(1, len(x), HEADS, -1).transpose(1, 2) for each in (self.q, self.k, self.v))
        if self.cache:
            k, v = (torch.cat(pair, 2) for pair in zip(self.cache, (k, v), strict=True))
        self.cache = None if torch.is_grad_enabled() else (k, v)
        return self.out(self.kernel(q, k, v, scale=self.scale).transpose(1, 2).reshape(x.shape))


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.attention = Norm(), Attention()
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 2 * WIDTH), nn.SiLU(), nn.Linear(2 * WIDTH, WIDTH))

    def forward(self, x):
        normed = self.norm(x)
        return x + self.attention(normed) + self.mlp(normed)


def language_model(dtype=torch.float32):
    """The same each time."""
    torch.manual_seed(0)
    model = nn.Sequential()
    model.embedding, model.layers = nn.Embedding(VOCABULARY, WIDTH), nn.Sequential(Layer(), Layer())
    model.norm, model.head = Norm(), nn.Linear(WIDTH, VOCABULARY, bias=False)
    return model.to(dtype)


@torch.no_grad()
def generate(model, steps=4, before_step=lambda step: None):
    tokens, fed = [], PROMPT
    for step in range(steps):
        before_step(step)
        fed = model(fed)[-1:].argmax(-1)
        tokens.append(int(fed))
    return tokens


def train(model, autocast=False, **settings):
    optimizer = torch.optim.AdamW(model.parameters(), **{"lr": 3e-3} | settings)
    for step in range(3):
        tokens = (PROMPT * (step + 1)) % VOCABULARY
        with torch.autocast("cpu", enabled=autocast):
            loss = functional.cross_entropy(model(tokens), tokens.roll(-1))
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
