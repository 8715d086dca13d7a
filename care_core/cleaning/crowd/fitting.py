"""Fits a `Team`. V votes, T annotators, C classes.

Each vote is judged by all else that is known of its image: the experts' consensus, and the other votes. So nobody
vouches for themselves. Every parameter is a posterior mean, under a prior that is fitted to the whole team, so an
annotator with few labels stays near the others.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from care_core.cleaning.crowd.team import Team
from care_core.cleaning.crowd.votes import Crowd
from care_core.tensors.matrices import LazyMatrix, Sparse, add_rows, chunks, reduce_whole, whole_chunks

STEPS = 4
ODD = 0.1  # The share of annotators that guesses, or has a habit, before any label is seen.
ERRORS = torch.linspace(-5, 1.5, 27).sigmoid()
GUESSING = torch.tensor([0, 0.3, 0.6, 0.99])
HABIT_RATES = torch.tensor([0.25, 0.5, 0.75, 0.97])
LIKELIEST = 2  # The classes of each vote's image in which a habit is looked for.


class _Judged(NamedTuple):
    """For each vote, by what else is known of its image."""

    parts: Tensor  # [V, 4]: its probability as a right label, as a usual mistake, by a habit and as a guess
    classes: Tensor  # [V, K]
    beliefs: Tensor  # [V, K], in those classes
    usual: Tensor  # [V, K], its probability in each of those, but for any habit
    right: Tensor  # [V], the probability that it is right, once it counts too
    labels: Tensor  # [V], the likeliest class of its image, once it counts too


class TeamFit:
    """`votes` are in the order of their images."""

    def __init__(self, votes: Crowd, classes: int) -> None:
        self._votes, self._classes, count = votes, classes, len(votes.names) + 1
        self._by = votes.by.masked_fill(votes.by < 0, count - 1)  # The anonymous count as one more.
        given = (self._by * classes + votes.labels).bincount(minlength=count * classes).view(count, classes)
        self._popularity = (given.sum(0) + 1) / (given.sum() + classes)
        nothing = torch.zeros(len(votes.rows), 1, device=given.device)
        self._count_mistakes(Sparse(nothing.long(), nothing))
        # A vote is left out of what judges it. Among many classes, any would else seem likely for having been given.
        spread = (classes * self._popularity + 1) / 2
        favourites = ((given - 1).clamp(min=0) + spread) / ((given.sum(1, keepdim=True) - 1).clamp(min=0) + classes)
        start, none = favourites.new_full((count,), 0.25), torch.zeros_like(favourites)
        self.team = Team(start, 0.25, 0 * start, favourites, none, torch.zeros_like(given))

    def fit(self, consensus: LazyMatrix, steps: int = STEPS) -> _Judged:
        """`consensus` gives any images' log probabilities [R, C]. Returns the votes as they are last judged."""
        for _ in range(steps):
            judged = self._judge(consensus)
            self.team = self._with_habits(self._with_skills(judged), judged)
        return self._judge(consensus)

    def log_likelihood(self, at: Tensor) -> Tensor:
        """[R, C]: of some votes, for each true class."""
        return self._chances(at)[0].log()

    def _chances(self, at: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each [R, C]: the votes' probabilities, the same but for habits and guesses, and the chance of a mistake."""
        by, labels = self._by[at], self._votes.labels[at]
        errors, habits, own = self.team.errors[by, None], self.team.habits(by, labels), self._own.for_rows(at)
        mistakes = (
            self._mistakes[labels].scatter_add_(1, own.classes, -own.values).div_(self._mistakes.sum(0)).clamp_(min=0)
        )
        usual = (errors * mistakes).scatter_(1, labels[:, None], 1 - errors)
        return torch.addcmul(habits.own, habits.usual, usual).clamp_(min=1e-12), usual, mistakes

    def _judge(self, consensus: LazyMatrix) -> _Judged:
        team, parts, blamed = self.team, [], []
        for at in self._batches():
            (rows, images), by = self._votes.rows[at].unique_consecutive(return_inverse=True), self._by[at]
            (chances, usual, mistakes), labels = self._chances(at), self._votes.labels[at, None]
            posterior = add_rows(consensus(rows).clone(), images, chances.log()).softmax(1)[images]
            others = posterior / chances
            others /= others.sum(1, keepdim=True)
            rates, likeliest = team.habit_rates[by], others.topk(min(LIKELIEST, self._classes))
            habitual = (others * rates * (team.habit_labels[by] == labels)).sum(1)
            free = others.mul_(1 - rates)
            ways = free.gather(1, labels)[:, 0], (free * mistakes).sum(1), habitual, team.favourites[by, labels[:, 0]]
            share = (1 - rates).mul_(1 - team.guessing[by, None]).mul_(usual).div_(chances)
            blamed.append(Sparse.greatest(share.mul_(posterior).scatter_(1, labels, 0), LIKELIEST))
            facts = usual.gather(1, likeliest.indices), posterior.gather(1, labels)[:, 0], posterior.argmax(1)
            parts.append((torch.stack(ways, 1), likeliest.indices, likeliest.values, *facts))
        self._count_mistakes(Sparse(*map(torch.cat, zip(*blamed, strict=True))))
        return _Judged(*map(torch.cat, zip(*parts, strict=True)))

    def _count_mistakes(self, own: Sparse) -> None:
        """`own` has the classes for which each vote was a usual mistake. The counts are by label, then by class."""
        classes = self._classes
        counts, self._own = (classes * self._popularity[:, None]).repeat(1, classes), own
        cells = self._votes.labels[:, None] * classes + own.classes
        self._mistakes = (
            add_rows(counts.view(-1), cells.flatten(), own.values.flatten()).view_as(counts).fill_diagonal_(0)
        )

    def _batches(self) -> Iterator[Tensor]:
        """The votes on whole images."""
        rows = self._votes.rows
        positions = torch.arange(len(rows), device=rows.device)
        return (positions[part] for part in whole_chunks(rows, self._classes))

    def _with_skills(self, judged: _Judged) -> Team:
        errors, guessing = (
            grid.flatten().to(self._by.device) for grid in torch.meshgrid(ERRORS, GUESSING, indexing="ij")
        )
        mixes = torch.stack([(1 - guessing) * (1 - errors), (1 - guessing) * errors, 1 - guessing, guessing])
        evidence = mixes.new_zeros(len(self.team.errors), len(errors))
        for at in chunks(torch.arange(len(self._by), device=errors.device), len(errors)):
            add_rows(evidence, self._by[at], (judged.parts[at] @ mixes).clamp_(min=1e-12).log_())
        odd = torch.where(guessing > 0, ODD / (len(GUESSING) - 1), 1).log()
        mean, spread, active = errors.new_zeros(()), errors.new_full((), 2), self._by.unique()
        for _ in range(20):  # EM on a Gaussian prior for the log odds, with one imagined annotator at a distance of 1.
            prior = ((errors.logit() - mean) / spread).square() / -2
            posterior = (evidence + prior + odd).softmax(1)
            careful = (posterior[active] * (1 - guessing)).sum(0) + 1e-9
            mean = careful @ errors.logit() / careful.sum()
            spread = ((careful @ (errors.logit() - mean).square() + 1) / (careful.sum() + 1)).sqrt()
        typical = float(mean.sigmoid())
        return replace(self.team, errors=posterior @ errors, typical_error=typical, guessing=posterior @ guessing)

    def _with_habits(self, team: Team, judged: _Judged) -> Team:
        """For each annotator and class, the commonest wrong label is tried as a habit."""
        classes, labels = self._classes, self._votes.labels[:, None].expand_as(judged.classes)
        cells, wrong = self._by[:, None] * classes + judged.classes, labels != judged.classes
        pairs, numbers = (cells * classes + labels)[wrong].unique(return_inverse=True)
        weights = add_rows(judged.beliefs.new_zeros(len(pairs)), numbers, judged.beliefs[wrong])
        most = weights.new_zeros(team.habit_rates.numel()).scatter_reduce(0, pairs // classes, weights, "amax")
        tried = pairs[weights == most[pairs // classes]]
        targets = reduce_whole(torch.full_like(most, -1, dtype=torch.long), tried // classes, tried % classes, "amax")

        errors, guessing = team.errors[self._by, None], team.guessing[self._by, None]
        right, mistaken, habitual, guessed = judged.parts.split(1, 1)
        whole = (1 - guessing) * ((1 - errors) * right + errors * mistaken + habitual) + guessing * guessed
        weight, had = (1 - guessing) * judged.beliefs, self.team.habit_labels.flatten()[cells] == labels
        without = whole - weight * self.team.habit_rates.flatten()[cells] * (had.float() - judged.usual)
        gains = weight * ((targets[cells] == labels).float() - judged.usual) / without.clamp(min=1e-9)
        rates, (seen, numbers) = HABIT_RATES.to(gains.device), cells.flatten().unique(return_inverse=True)
        ratios = (gains.view(-1, 1) * rates).clamp_(min=-0.999).log1p_()
        evidence = add_rows(gains.new_zeros(len(seen), len(rates)), numbers, ratios)
        prior = torch.tensor(ODD / (classes * (classes - 1) * len(rates))).log().item()
        posterior = torch.cat([evidence + prior, evidence.new_zeros(len(seen), 1)], 1).softmax(1)
        found = torch.zeros_like(most).index_put_((seen,), posterior[:, :-1] @ rates) * (targets >= 0)
        return replace(team, habit_rates=found.view(-1, classes), habit_labels=targets.view(-1, classes))
