"""Ridge regression onto the labels, for each encoder. Leaving an image's group out has a closed form, so no folds."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from care_core.cleaning import constants
from care_core.cleaning.experts.base import Expert, Targets, standardised
from care_core.cleaning.problem import Problem
from care_core.encoders.kernels import quick_linear
from care_core.tensors.matrices import CHUNK_CELLS, LazyMatrix, Sparse, add_rows, chunks, kept, reduce_whole, tally
from care_core.tensors.views import View


def build(problem: Problem) -> Iterator[Expert]:
    for view in problem.views:
        yield Expert(f"linear {view.name}", Ridge.of_view(view, problem).learn)


class Ridge:
    """With features Z whitened so that the fit is Z Z'Y, the fit without group G is Z (I - Zg'Zg)^-1 (Z'Y - Zg'Yg).

    So each image has a query, whose product with the plain fit's weights holds a share of each label in its group.
    Those shares are then taken out.
    """

    @classmethod
    def of_view(cls, view: View, problem: Problem) -> Ridge:
        return cls(
            kept(partial(problem.centred, view), problem.rows, view.images.shape[1]), problem, constants.RIDGE_PENALTY
        )

    def __init__(self, features: LazyMatrix, problem: Problem, penalty: float) -> None:
        self._features, self._problem = features, problem
        self._width = features(problem.rows[:1]).shape[1]
        self._taught = problem.rows[problem.labelled]
        columns = (features(rows).T.contiguous() for rows in chunks(self._taught, self._width))
        gram = sum((quick_linear(part, part) for part in columns), torch.zeros((), device=problem.given.device))
        identity = torch.eye(self._width, dtype=torch.float64)
        factor = torch.linalg.cholesky(gram.cpu().double() + penalty * identity)
        self._factor, self._whiten = (
            matrix.float().to(gram.device).contiguous()
            for matrix in (factor, torch.linalg.solve_triangular(factor, identity, upper=False))
        )
        self._prepare_groups()

    def _prepare_groups(self) -> None:
        problem = self._problem
        self._sizes = problem.groups.bincount()[problem.groups]
        grouped = self._sizes > 1
        self._slots = grouped.cumsum(0) - 1  # In `_queries`. An image alone has a multiple of its features instead.
        self._queries = self._whiten.new_empty(int(grouped.sum()), self._width)
        self._wide: list[Tensor] = []  # Members of the groups with more images than there are dimensions.
        narrow: list[tuple[Tensor, Tensor]] = []  # Members [G, S], and what each lends to the others [G, S, S].
        for members in _groups_by_size(problem.groups, self._width):
            size, taught = members.shape[1], problem.labelled[members][..., None]
            plain = self._features(members.flatten()).unflatten(0, members.shape)
            white = quick_linear(plain, self._whiten)
            if size == 1:
                leverage = white.square_().sum(2, keepdim=True) * taught
                narrow.append((members, leverage / (1 - leverage)))
                continue
            teachers = white * taught
            if size <= self._width:
                lent = torch.linalg.solve(
                    _identity(size, white) - teachers @ teachers.mT, white @ teachers.mT, left=False
                )
                self._queries[self._slots[members]] = plain + lent @ (plain * taught)
                narrow.append((members, lent))
            else:
                without = _identity(self._width, white) - teachers.mT @ teachers
                self._queries[self._slots[members]] = torch.linalg.solve(without, white, left=False) @ self._factor.T
                self._wide.extend(members)

        # Each narrow image's shares, and the members that they are of, lie end to end from its two starts.
        self._sizes[self._sizes > self._width] = 0
        self._members = torch.cat([problem.rows[:0], *(members.flatten() for members, _ in narrow)])
        self._shares = torch.cat([self._whiten[0, :0], *(lent.flatten() for _, lent in narrow)])
        sizes, self._starts = self._sizes[self._members], problem.rows.new_zeros(2, len(problem.rows))
        self._starts[0, self._members] = sizes.cumsum(0) - sizes
        self._starts[1, self._members] = torch.arange(len(sizes), device=sizes.device)
        firsts = reduce_whole(torch.full_like(problem.rows, len(sizes)), problem.groups, self._starts[1], "amin")
        self._starts[1] = firsts[problem.groups]

    def _weights(self, rows: Tensor, targets: Sparse, count: int) -> Tensor:
        """[count, D]: the fit to some labelled rows, with a target for each."""
        sums = self._whiten.new_zeros(count, self._width)
        for part in chunks(torch.arange(len(rows), device=rows.device), self._width):
            features = self._features(rows[part])
            for classes, values in zip(targets.classes[part].T, targets.values[part].T, strict=True):
                add_rows(sums, classes, features * values[:, None])
        return quick_linear(quick_linear(sums, self._whiten), self._whiten.T)

    def fit(self, targets: Sparse) -> LazyMatrix:
        """From the labelled images' targets, each image's prediction [R, C] by the fit that never saw its group."""
        problem, classes = self._problem, len(self._problem.classes)
        weights, own = self._weights(self._taught, targets, classes), {}
        for members in self._wide:
            taught = members[problem.labelled[members]]
            theirs = targets.for_rows(problem.positions[taught])
            present, numbers = theirs.classes.unique(return_inverse=True)
            part = self._weights(taught, theirs._replace(classes=numbers), len(present))
            own[int(problem.groups[members[0]])] = present, part

        def predict(rows: Tensor) -> Tensor:
            sizes, starts = self._sizes[rows], self._starts[:, rows]
            queries, alone = self._features(rows), sizes == 1
            if grouped := len(self._queries):
                queries = queries.where(alone[:, None], self._queries[self._slots[rows]])
            fitted = quick_linear(queries, weights)
            if grouped < len(problem.rows):
                fitted *= 1 + (self._shares[starts[0] * alone] * alone)[:, None]
            entries = torch.repeat_interleave(sizes) if grouped else torch.arange(len(rows), device=rows.device)
            ranks = torch.arange(len(entries), device=rows.device) - (sizes.cumsum(0) - sizes)[entries]
            # An unlabelled member has a share of 0, so any target will do for it.
            lent = targets.for_rows(problem.positions[self._members[starts[1, entries] + ranks]])
            cells, shares = entries[:, None] * classes + lent.classes, self._shares[starts[0, entries] + ranks]
            add_rows(fitted.view(-1), cells.flatten(), (-shares[:, None] * lent.values).flatten())
            for group in problem.groups[rows[sizes == 0]].unique().tolist() if own else ():
                inside, (present, part) = (problem.groups[rows] == group).nonzero(), own[group]
                fitted[inside, present] -= queries[inside[:, 0]] @ part.T
            return fitted

        return predict

    def scores(self, targets: Sparse, labels: Tensor) -> LazyMatrix:
        # The penalty shrinks the fit the most for a class that is rare among the labels [L]. This gives that back.
        fitted, shrinking = self.fit(targets), (tally(labels, len(self._problem.classes)) + 1).sqrt()
        return standardised(self._problem, lambda rows: fitted(rows).div_(shrinking))

    def learn(self, targets: Targets) -> LazyMatrix:
        scores = self.scores(Sparse.one_hot(targets.labels), targets.labels)
        return lambda rows: _bent(scores(rows))


def _bent(scores: Tensor) -> Tensor:
    """Past the knee, scores grow only as their logarithm.

    The fit estimates probabilities, and the consensus adds up logarithms. Among many classes, the few high scores would
    otherwise set the expert's weight, and leave it little say between the likely classes and the rest.
    """
    knee = constants.KNEE
    return scores.clamp(min=knee).div_(knee).log_().mul_(knee).add_(scores.clamp(max=knee))


def _identity(size: int, like: Tensor) -> Tensor:
    return torch.eye(size, device=like.device)


def _groups_by_size(groups: Tensor, width: int) -> Iterator[Tensor]:
    """Chunks of the groups of each size S, as their members [G, S]."""
    order = groups.argsort(stable=True)
    sizes = groups.bincount()[groups[order]]
    for size in sizes.unique().tolist():
        yield from order[sizes == size].view(-1, size).split(max(1, CHUNK_CELLS // (size * width)))
