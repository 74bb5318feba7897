"""Attention as all its kernels compute it. Tensors have the axes batch, heads, sequence and width."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch

from datadump.torch._registry import Partial


@dataclass(frozen=True)
class Attention:
    """softmax(scale q k' + bias) v. Keys and values may have fewer heads, and a bias of -Inf hides a place."""

    query: torch.Tensor
    key: torch.Tensor
    value: torch.Tensor
    scale: float
    bias: torch.Tensor | None = None

    def forward(self) -> tuple[Partial, Partial]:
        """The output and the logsumexp. For a query that sees nothing, kernels give anything."""
        scores, sees = self._scores()
        output = _weights(scores, sees) @ self._repeated(self.value)
        return Partial(output, sees), Partial(scores.logsumexp(-1, keepdim=True), sees)

    def backward(self, gradient: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor]:
        """The gradients of the query, the key, the value and the bias. The last has the shape of the scores."""
        scores, sees = self._scores()
        if gradient.masked_fill(sees, 0).any():
            raise NotImplementedError("a gradient for a query that sees nothing")
        weights = _weights(scores, sees)
        of_weights = gradient @ self._repeated(self.value).mT
        of_scores = weights * (of_weights - (weights * of_weights).sum(-1, keepdim=True))
        of_key, of_value = (
            each.unflatten(1, (self.key.shape[1], -1)).sum(2)
            for each in (of_scores.mT @ self.query * self.scale, weights.mT @ gradient)
        )
        return of_scores @ self._repeated(self.key) * self.scale, of_key, of_value, of_scores

    def _repeated(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.repeat_interleave(self.query.shape[1] // tensor.shape[1], 1)

    def _scores(self) -> tuple[torch.Tensor, torch.Tensor]:
        scores = self.query @ self._repeated(self.key).mT * self.scale
        if self.bias is None:
            return scores, scores.new_full((1,), scores.shape[-1] > 0, dtype=torch.bool)
        # A mask of the type's lowest value swallows the scores, or overflows.
        return scores + self.bias, (self.bias > -6e4).expand_as(scores).any(-1, keepdim=True)


def _weights(scores: torch.Tensor, sees: torch.Tensor) -> torch.Tensor:
    return scores.softmax(-1).masked_fill(~sees, 0)


def band(queries: int, keys: int, before: float = math.inf, after: float = 0, from_end: bool = False) -> torch.Tensor:
    """True where a key is hidden: it lies more than so far before or after the query. Both count from one corner."""
    ahead = torch.arange(keys) - torch.arange(queries)[:, None] - (keys - queries if from_end else 0)
    return (ahead > after) | (ahead < -before)


def hiding(is_hidden: torch.Tensor | None, bias: torch.Tensor | None) -> torch.Tensor | None:
    return bias if is_hidden is None else torch.where(is_hidden, -math.inf, 0.0 if bias is None else bias)
