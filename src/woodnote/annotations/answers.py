"""What people's decisions amount to: each person's own answers, what stands, and what is disputed.

A question is one label of one window. A person's later answer replaces their own earlier one, and never
another person's. Present against absent is a dispute; unknown contradicts nothing. A decision that
`settles` a question overrules every answer before it, and is nobody's own answer.

Every function takes decisions oldest first, as the store gives them.
"""

from collections import Counter
from collections.abc import Iterable

from woodnote.annotations.store import Decision

Question = tuple[str, float, str]


def own_answers(decisions: Iterable[Decision], reviewer: str) -> list[Decision]:
    """One person's last answer to each question, whatever others said or settled."""
    return list({d.question: d for d in decisions if d.reviewer == reviewer and not d.settles}.values())


def voices(decisions: Iterable[Decision]) -> dict[Question, list[Decision]]:
    """For each question, oldest first: its last settlement, and each person's last answer since."""
    counting: dict[Question, list[Decision]] = {}
    for decision in decisions:
        earlier = [] if decision.settles else counting.get(decision.question, [])
        others = [other for other in earlier if other.settles or other.reviewer != decision.reviewer]
        counting[decision.question] = [*others, decision]
    return counting


def verdict(said: list[Decision]) -> Decision | None:
    """The one of a question's voices that stands for them all, or None if they disagree."""
    sure = [decision for decision in said if decision.state != "unknown"]
    return (sure or said)[-1] if len({decision.state for decision in sure}) < 2 else None


def standing(decisions: Iterable[Decision]) -> list[Decision]:
    """One decision for each question that is not disputed."""
    return [stands for said in voices(decisions).values() if (stands := verdict(said))]


def disputed(decisions: Iterable[Decision]) -> list[Question]:
    return [question for question, said in voices(decisions).items() if not verdict(said)]


def tally(decisions: Iterable[Decision]) -> dict[str, Counter[str]]:
    """For each label, how many windows are present, absent, unknown and disputed."""
    counts: dict[str, Counter[str]] = {}
    for (_, _, label), said in voices(decisions).items():
        stands = verdict(said)
        counts.setdefault(label, Counter())[stands.state if stands else "disputed"] += 1
    return counts
