"""Ridge regression onto all the tags at once, with whole folds held out. N images, D dimensions, C tags."""

import torch
from torch import Tensor

from care_core.tensors.matrices import LazyMatrix, chunks


class FoldRidge:
    def __init__(self, features: LazyMatrix, folds: list[Tensor], taught: Tensor, penalty: float) -> None:
        """`folds` has the rows of each fold, and `taught` [N] says which images may be learnt from."""
        self._features, self._folds, self._teachers = features, folds, [rows[taught[rows]] for rows in folds]
        self._width = features(folds[0][:1]).shape[1]
        grams = torch.stack([self._products(rows, None) for rows in self._teachers])
        others = grams.sum(0) - grams + penalty * torch.eye(self._width, device=grams.device)
        self._factors = torch.linalg.cholesky(others.cpu()).to(grams.device)

    def _products(self, rows: Tensor, targets: Tensor | None) -> Tensor:
        """The rows' features times their targets [D, C], or times themselves [D, D]."""
        total = torch.zeros(self._width, self._width if targets is None else targets.shape[1], device=rows.device)
        for part in chunks(rows, self._width):
            features = self._features(part)
            total.addmm_(features.T, features if targets is None else targets[part])
        return total

    def predict(self, targets: Tensor) -> Tensor:
        """[N, C]: for each image, by the fit to the other folds' `targets` [N, C]."""
        products = torch.stack([self._products(rows, targets) for rows in self._teachers])
        weights, fitted = torch.cholesky_solve(products.sum(0) - products, self._factors), torch.empty_like(targets)
        for rows, own in zip(self._folds, weights, strict=True):
            for part in chunks(rows, self._width):
                fitted[part] = self._features(part) @ own
        return fitted
