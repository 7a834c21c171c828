"""Embeddings that share what is learnt among words of like spelling, such as a word and its OCR errors."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

_PIECE_LENGTHS = (4, 5)
_FEWEST_WORDS_A_PIECE = 3


def spelling_pieces(words: Sequence[str]) -> sparse.csr_array:
    """Shape (token ids, pieces): the runs of letters that words share. A row has length 1, or is empty."""
    each = [[], *map(_pieces_of, words)]
    counts = Counter(piece for pieces in each for piece in pieces)
    shared = (piece for piece, count in counts.items() if count >= _FEWEST_WORDS_A_PIECE)
    columns = {piece: column for column, piece in enumerate(shared)}
    rows = [[columns[piece] for piece in pieces if piece in columns] for pieces in each]
    sizes = np.array([len(row) for row in rows])
    weights = np.repeat(np.maximum(sizes, 1) ** -0.5, sizes).astype(np.float32)
    indices = np.array([column for row in rows for column in row], dtype=np.int64)
    return sparse.csr_array((weights, indices, np.cumsum([0, *sizes])), shape=(len(rows), max(len(columns), 1)))


def _pieces_of(word: str) -> list[str]:
    """Words with digits have none, because 8140 and 8141 are not alike."""
    marked = f" {word} " if word.isalpha() else ""
    runs = (marked[start : start + length] for length in _PIECE_LENGTHS for start in range(len(marked) - length + 1))
    return list(dict.fromkeys(runs))


class SpelledEmbedding(nn.Embedding):
    """A word's own vector, plus those of its pieces."""

    def __init__(self, start: Tensor, pieces: sparse.csr_array) -> None:
        super().__init__(len(start), start.shape[1], _weight=start)
        self._pieces = pieces
        self.piece_vectors = nn.Parameter(start.new_zeros(pieces.shape[1], start.shape[1]))

    def forward(self, ids: Tensor) -> Tensor:
        if ids.ndim > 1:
            tokens, places = ids.unique(return_inverse=True)
            return functional.embedding(places, self(tokens))
        shared: Tensor = _SparseProduct.apply(self._pieces[ids.cpu().numpy()], self.piece_vectors)
        return super().forward(ids) + shared

    @torch.no_grad()
    def as_table(self) -> nn.Embedding:
        table = self(torch.arange(self.num_embeddings, device=self.weight.device))
        return nn.Embedding(self.num_embeddings, self.embedding_dim, _weight=table)


class _SparseProduct(torch.autograd.Function):
    """A fixed sparse matrix times vectors. SciPy's takes a quarter of the time of ``embedding_bag``."""

    @staticmethod
    def forward(ctx: Any, matrix: sparse.csr_array, vectors: Tensor) -> Tensor:
        ctx.matrix = matrix
        return torch.from_numpy(matrix @ vectors.detach().cpu().numpy()).to(vectors.device)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[None, Tensor]:
        return None, torch.from_numpy(ctx.matrix.T @ upstream.cpu().numpy()).to(upstream.device)
