"""Ridge regression onto all the tags at once. L labelled images, D dimensions, C tags."""

import torch
from torch import Tensor

from care_core.cleaning.experts.linear import Ridge
from care_core.encoders.kernels import quick_linear
from care_core.tensors.matrices import Sparse, chunks, filled


class TagRidge(Ridge):
    """Its targets [L, C] have a value for every tag."""

    def held_out(self, targets: Tensor, rows: Tensor) -> Tensor:
        """[R, C]: for each of the rows, by the fit that never saw its group."""
        width = max(self._width, targets.shape[1] * int(self._sizes.max()))
        return filled(self.fit(_centred(targets)), rows, width)

    def weights(self, targets: Tensor) -> Tensor:
        """[C, D]: of the fit to all the labelled images."""
        return self._weights(self._taught, _centred(targets), targets.shape[1])

    def _weights(self, rows: Tensor, targets: Sparse, count: int) -> Tensor:
        sums = self._whiten.new_zeros(count, self._width)
        for part in chunks(torch.arange(len(rows), device=rows.device), self._width):
            sums.addmm_(targets.values[part].T, self._features(rows[part]))
        return quick_linear(quick_linear(sums, self._whiten), self._whiten.T)


def _centred(targets: Tensor) -> Sparse:
    return Sparse(torch.arange(targets.shape[1], device=targets.device).expand_as(targets), targets - targets.mean(0))
