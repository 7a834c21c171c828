"""The multitask convolutional network, in its plain ``conv1d`` form."""

import copy
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

_NEVER = 20.0  # logits, which leave an abstain probability of at most 2e-9


class Trunk(nn.Module):
    """Embeddings, convolutions, ReLU and a maximum over positions.

    Windows lie wholly inside a report. A report shorter than a window gets one window, whose missing words add
    nothing, and a report without words has zero features.
    """

    def __init__(self, *, vocabulary_size: int, embedding_width: int, widths: Sequence[int], filters: int) -> None:
        super().__init__()
        self.widths = tuple(widths)
        self.filters = filters
        self.embedding = nn.Embedding(vocabulary_size, embedding_width)
        self.convolutions = nn.ModuleList(nn.Conv1d(embedding_width, filters, width) for width in widths)

    @property
    def feature_count(self) -> int:
        return len(self.widths) * self.filters

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """Features (reports, widths × filters), width by width, of padded ``ids`` (reports, longest)."""
        ids = functional.pad(ids, (0, max(max(self.widths) - ids.shape[1], 0)))
        positions = torch.arange(ids.shape[1], device=ids.device)
        embedded = (self.embedding(ids) * (positions < lengths[:, None])[..., None]).transpose(1, 2)
        pooled = []
        for width, convolution in zip(self.widths, self.convolutions, strict=True):
            values = convolution(embedded)
            windows = torch.where(lengths > 0, (lengths - width + 1).clamp(min=1), 0)
            padding = positions[: values.shape[2]] >= windows[:, None]
            pooled.append(values.masked_fill(padding[:, None, :], 0.0).amax(dim=2).relu())
        return torch.cat(pooled, dim=1)


class Network(nn.Module):
    """One trunk, and for each task a linear head whose last output is abstain."""

    def __init__(self, trunk: Trunk, class_counts: Mapping[str, int], *, dropout: float = 0.5) -> None:
        super().__init__()
        self.trunk = trunk
        self.tasks = tuple(class_counts)
        self.dropout = nn.Dropout(dropout)
        # A list, because a task may be named anything, and a module may not.
        self.heads = nn.ModuleList(nn.Linear(trunk.feature_count, count + 1) for count in class_counts.values())

    def copy_for(self, task: str) -> "Network":
        """An independent copy with this task's head alone."""
        single = copy.deepcopy(self)
        single.tasks, single.heads = (task,), nn.ModuleList([single.heads[self.tasks.index(task)]])
        return single

    @torch.no_grad()
    def forbid_abstention(self) -> None:
        """Hold abstain far below the mean class. It never wins, and its margin still falls as one class stands out."""
        for head in self.heads:
            weight, bias = head.parameters()
            weight[-1], bias[-1] = weight[:-1].mean(dim=0), bias[:-1].mean() - _NEVER

    @torch.no_grad()
    def reset_abstention(self) -> None:
        """Make the abstain logits zero, from where they can learn."""
        for parameter in self.heads.parameters():
            parameter[-1] = 0

    def classify(self, features: Tensor) -> dict[str, Tensor]:
        features = self.dropout(features)
        return {task: head(features) for task, head in zip(self.tasks, self.heads, strict=True)}

    def forward(self, ids: Tensor, lengths: Tensor) -> dict[str, Tensor]:
        return self.classify(self.trunk(ids, lengths))
