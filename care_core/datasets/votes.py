"""Several labels for one image, each with who gave it if that is known."""

from collections.abc import Callable, Sequence
from statistics import mode
from typing import NamedTuple


class Vote(NamedTuple):
    label: str
    annotator: str | None = None


Votes = tuple[Vote, ...]


def majority(votes: Sequence[Vote]) -> str | None:
    """The commonest label, or the earliest of those."""
    return mode(vote.label for vote in votes) if votes else None


def worth_keeping(votes: Sequence[Vote]) -> Votes:
    """One anonymous vote is just a label."""
    return tuple(votes) if len(votes) > 1 or (votes and votes[0].annotator is not None) else ()


def renamed(votes: Votes, name: Callable[[str], str | None]) -> Votes:
    return tuple(Vote(label, vote.annotator) for vote in votes if (label := name(vote.label)))


def updated(label: str | None, votes: Votes, new: Votes) -> Votes:
    """An image's votes once `new` ones come. They replace those of the same annotators, and the anonymous are one."""
    again, earlier = {vote.annotator for vote in new}, votes or ((Vote(label),) if label else ())
    if set(new) <= set(earlier) and None not in again:
        return votes
    return worth_keeping([*(vote for vote in earlier if vote.annotator not in again), *new])
