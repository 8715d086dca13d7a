"""Pictures that are both trained on and held out."""

from care_core.audit.base import Check, Evidence, Marks


def run(evidence: Evidence) -> Marks | None:
    problem, copies = evidence.problem, evidence.copies
    if not problem.views or (problem.train | ~problem.present).all():
        return None
    across = copies.other(copies.sets, problem.train, problem.present)
    taught = problem.train & (across >= 0)
    return Marks(
        across >= 0,
        copies.likeness_to(across),
        across,
        review=taught,
        spare=taught & evidence.undisputed & evidence.proven(across),
    )


CHECK = Check(
    "Leaks between splits",
    "A training image has a copy in the validation or test split, which flatters the scores. Drop the training copy.",
    run,
)
