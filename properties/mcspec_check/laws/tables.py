"""Laws of the table that lines 4-8 of Fig. 16.10 make from episodes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import fabs
from typing import Any

from mcspec.arithmetic import Number
from mcspec.control import Table
from mcspec.conventions import Convention
from mcspec.trajectory import Pair
from mcspec_check.diagnose.working import counterexample
from mcspec_check.laws.claims import Between, Equal, rounding
from mcspec_check.laws.inputs import Episodes, episode_lists
from mcspec_check.laws.means import averages
from mcspec_check.laws.runner import law
from mcspec_check.laws.subject import Subject
from mcspec_check.load.role import Raised

ROLE = "evaluate"
CITES = ("16.52", "fig-16.10")
# Rounding this in float32 costs as much as rounding an initial Q of 5,000 in float64.
UNSEEN_INITIAL = 1e-5


@dataclass(frozen=True)
class SameTable:
    """The claim that a table is the convention's, which shows the working of the first entry that is not."""

    observed: Table
    episodes: Episodes
    convention: Convention
    within: float
    initial: Number = 0

    def holds(self, exactly: bool) -> bool:
        return self.wrong(exactly) is None

    def wrong(self, exactly: bool = False) -> Pair | None:
        within = 0 if exactly else self.within
        expected = self.convention.evaluate(self.episodes)
        if self.initial and self.convention.alpha:
            updates = Counter(pair for episode in self.episodes for pair, _ in self.convention.samples(episode))
            for pair, s in updates.items():
                expected[pair] += self.initial * (1 - self.convention.alpha) ** s
        return next(
            (pair for pair, q in expected.items() if not -within <= self.observed.get(pair, 0) - q <= within), None
        )

    def describe(self) -> dict[str, Any]:
        pair = self.wrong() or self.wrong(exactly=True) or (0, 0)
        return counterexample(self.episodes, pair, self.convention, self.observed.get(pair, 0))


def slack(subject: Subject, episodes: Episodes, observed: Table, initial: Number = 0) -> float:
    """The rounding allowed to any one entry."""
    scale = max(max(subject.convention.returns([fabs(r) for _, _, r in episode])) for episode in episodes)
    visits = Counter((x, a) for episode in episodes for x, a, _ in episode)
    if subject.spec.spec == "sutton-barto":  # Q + (R - Q)/s rounds at the size of the initial Q, which may be anything
        scale += max(UNSEEN_INITIAL, fabs(initial), *(fabs(q) for pair, q in observed.items() if pair not in visits))
    return rounding(scale, max(visits.values()) + max(map(len, episodes)))


def same_table(subject: Subject, observed: Table, episodes: Episodes, convention: Convention) -> SameTable:
    """With a constant α, either update order will do, and Sutton and Barto's arbitrary initial Q leaves a trace."""
    if convention.alpha is None:
        return SameTable(observed, episodes, convention, slack(subject, episodes, observed))
    initial: Number = 0
    if subject.spec.spec == "sutton-barto" and convention.alpha < 1:
        unpaid = [(min(t, 1), 0, 0.0) for t in range(subject.horizon or 1)]
        initial = subject.evaluate([unpaid]).get((0, 0), 0) / (1 - convention.alpha)
    forward = SameTable(observed, episodes, convention, slack(subject, episodes, observed, initial), initial)
    backward = replace(forward, convention=replace(convention, backward=True))
    return backward if backward.holds(exactly=False) else forward


@law("table-averages-returns", cites=CITES, role=ROLE, examples=30, episodes=episode_lists(long=True))
def table_averages_returns(subject: Subject, episodes: Episodes) -> SameTable:
    """Each Q is the mean of the returns that followed its pair, or where a constant α leads through them."""
    return same_table(subject, subject.evaluate(episodes), episodes, subject.convention)


@law(
    "unvisited-pairs-left-alone",
    cites=("fig-16.10",),
    role=ROLE,
    when=lambda subject: subject.spec.spec != "sutton-barto",
    examples=10,
    episodes=episode_lists(),
)
def unvisited_pairs_left_alone(subject: Subject, episodes: Episodes) -> Iterator[Equal]:
    """A pair that no episode visits is missing from the table, or still 0."""
    visited = {(x, a) for episode in episodes for x, a, _ in episode}
    moved = {pair: q for pair, q in subject.evaluate(episodes).items() if q and pair not in visited}
    for pair, q in moved.items():
        yield Equal(observed=q, expected=0, at={"pair": list(pair)})
    yield Equal(observed=len(moved), expected=0)


@law("episode-order-is-irrelevant", cites=CITES, role=ROLE, when=averages, examples=10, episodes=episode_lists())
def episode_order_is_irrelevant(subject: Subject, episodes: Episodes) -> Iterator[Equal]:
    """Playing the episodes back in reverse order gives the same table."""
    Q, reverse = subject.evaluate(episodes), subject.evaluate(episodes[::-1])
    within = 2 * slack(subject, episodes, Q)
    for pair in dict.fromkeys((x, a) for episode in episodes for x, a, _ in episode):
        yield Equal(observed=reverse.get(pair, 0), expected=Q.get(pair, 0), within=within, at={"pair": list(pair)})


@law(
    "table-is-bounded",
    cites=CITES,
    role=ROLE,
    when=lambda subject: averages(subject) and not subject.spec.discounted,
    examples=10,
    episodes=episode_lists(),
)
def table_is_bounded(subject: Subject, episodes: Episodes) -> Iterator[Between]:
    """The Q of a visited pair lies between the least reward and the greatest."""
    Q, steps = subject.evaluate(episodes), [step for episode in episodes for step in episode]
    low, high, within = min(r for *_, r in steps), max(r for *_, r in steps), slack(subject, episodes, Q)
    for pair in dict.fromkeys((x, a) for x, a, _ in steps):
        yield Between(Q.get(pair, 0), low, high, within, at={"pair": list(pair)})


@law(
    "short-episodes-are-padded",
    cites=("16.52", "E7"),
    role=ROLE,
    when=lambda subject: "horizon" in subject.role.takes and subject.spec.horizon != 1,
    examples=10,
    episodes=episode_lists(),
)
def short_episodes_are_padded(subject: Subject, episodes: Episodes) -> Iterator[SameTable]:
    """Given a horizon, an episode that ends early earns 0 for the steps that are left."""
    horizon = subject.horizon or len(episodes[0]) + 1
    short = [episode[: min(horizon - 1, 3)] for episode in episodes]
    try:
        observed = subject.evaluate(short, horizon)
    except Raised:
        return  # the text's trajectories all have T steps, so code may refuse a shorter one
    yield same_table(subject, observed, short, replace(subject.convention, horizon=horizon))
