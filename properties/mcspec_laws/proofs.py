"""Proofs for unbounded s, m, T, t and n, made by running the reference's own functions on SymPy symbols.

A proof yields pairs of expressions, and holds only if each difference cancels to exactly 0. It is handed the module
`algebra` as `sym`, so that listing the proofs does not import SymPy.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from mcspec import means, policy, suffixes

Steps: TypeAlias = Iterator[tuple[Any, Any]]

SPLITTING = "a sum splits at any term: Σ_{lo..hi} f = C(hi) - C(lo-1), where C(k) = C(k-1) + f(k)"
INDUCTION = "induction, of which the base and the step are proved"
DRAWS = "rand1 and rand2 are independent and uniform on [0,1), so that a probability is an area"
BRANCHES = "16.53 takes the cell of rand2 if it explores and the argmax if not, which `cells-are-half-open` tests"


@dataclass(frozen=True)
class Proof:
    id: str
    cites: tuple[str, ...]
    statement: str
    assumes: tuple[str, ...]
    steps: Callable[[Any], Steps]

    def run(self) -> None:
        """Raise unless every step holds."""
        from mcspec_laws import algebra

        for left, right in self.steps(algebra):
            algebra.require_equal(left, right)


PROOFS: list[Proof] = []


def proof(id: str, cites: tuple[str, ...], assumes: tuple[str, ...]) -> Callable[[Callable[[Any], Steps]], Proof]:
    def decorate(steps: Callable[[Any], Steps]) -> Proof:
        PROOFS.append(Proof(id, cites, " ".join((steps.__doc__ or "").split()), assumes, steps))
        return PROOFS[-1]

    return decorate


@proof("proof-incremental-equals-batch", cites=("16.48", "16.50"), assumes=(INDUCTION, SPLITTING))
def incremental_equals_batch(sym: Any) -> Steps:
    """For every s ≥ 1, 16.50 gives the mean 16.48 of the first s returns, whatever Q_0 is."""
    R, s = sym.terms("R"), sym.natural("j") + 2
    yield means.incremental_mean(sym.real("Q_0"), 1, R[1]), means.sample_mean(R, 1)
    yield means.incremental_mean(means.sample_mean(R, s - 1), s, R[s]), means.sample_mean(R, s)


@proof("proof-step-form", cites=("16.50",), assumes=("s is a whole number, s ≥ 1",))
def step_form(sym: Any) -> Steps:
    """16.50 is Q + (R - Q)/s, the book's 16.3."""
    Q, R, s = sym.real("Q"), sym.real("R"), sym.natural("j") + 1
    yield means.incremental_mean(Q, s, R), Q + (R - Q) / s


@proof(
    "proof-mean-and-variance",
    cites=("16.48",),
    assumes=(
        "the returns are uncorrelated, each with mean μ and variance σ², as those of one trajectory are not (N4)",
        "expectation is linear, and the variances of uncorrelated terms add",
    ),
)
def mean_and_variance(sym: Any) -> Steps:
    """For every m ≥ 1, 16.48 has mean μ and variance σ²/m."""
    m, mu, sigma = sym.natural("j") + 1, sym.real("mu"), sym.real("sigma")
    weight, count = sym.weighted_terms(means.sample_mean(sym.terms("R"), m))
    yield count * weight * mu, mu
    yield count * weight**2 * sigma**2, sigma**2 / m


@proof("proof-suffix-recurrence", cites=("16.52",), assumes=(SPLITTING,))
def suffix_recurrence(sym: Any) -> Steps:
    """For every T and t, R_{T-1} = r_T and R_t = (r_{t+1} + (T-t-1) R_{t+1}) / (T-t)."""
    r, t = sym.terms("r"), sym.natural("t")
    T = t + 2 + sym.natural("j")
    yield suffixes.suffix_mean(r, t, t + 1), r[t + 1]
    yield suffixes.suffix_mean(r, t, T), (r[t + 1] + (T - t - 1) * suffixes.suffix_mean(r, t + 1, T)) / (T - t)


@proof("proof-suffix-generalises", cites=("16.49", "16.51", "16.52"), assumes=(SPLITTING,))
def suffix_generalises(sym: Any) -> Steps:
    """For every T, 16.52 is 16.49 at t = 0 and 16.51 at t = 1."""
    r, T = sym.terms("r"), sym.natural("j") + 1
    yield suffixes.suffix_mean(r, 0, T), suffixes.trajectory_mean(r, T)
    yield suffixes.suffix_mean(r, 1, T + 1), suffixes.second_point_mean(r, T + 1)


@proof("proof-sums-to-one", cites=("16.54", "E3"), assumes=("k of the n actions are best, 1 ≤ k ≤ n",))
def sums_to_one(sym: Any) -> Steps:
    """For every n, 16.54 sums to 1 with one best action, and with k if they share. Unshared, it sums to k(1-ε)+ε."""
    epsilon, k = sym.real("epsilon"), sym.natural("i") + 1
    n = k + sym.natural("j")
    best, other = policy.probability(True, n, epsilon), policy.probability(False, n, epsilon)
    yield best + (n - 1) * other, 1
    yield k * policy.probability(True, n, epsilon, k) + (n - k) * policy.probability(False, n, epsilon, k), 1
    yield k * best + (n - k) * other, k * (1 - epsilon) + epsilon


def _areas(sym: Any, explores: Callable[[Any, Any], Any]) -> Iterator[tuple[Any, Any, Any, Any]]:
    """ε, n, and the area of any action a when it is the best and when it is not."""
    a, rand1, rand2 = sym.natural("a"), sym.real("rand1"), sym.real("rand2")
    n = a + 1 + sym.natural("j")
    cell = sym.length(policy.in_cell(rand2, a, n), rand2)
    for epsilon in sym.unit_interval():
        exploring = sym.length(explores(rand1, epsilon), rand1)
        yield epsilon, n, (1 - exploring) + exploring * cell, exploring * cell


@proof("proof-draw-gives-probabilities", cites=("16.53", "16.54"), assumes=(DRAWS, BRANCHES))
def draw_gives_probabilities(sym: Any) -> Steps:
    """For every n and ε, the corrected 16.53 gives the argmax 1-ε+ε/n and each other action ε/n, which is 16.54."""
    for epsilon, n, best, other in _areas(sym, policy.explores):
        yield best, 1 - epsilon + epsilon / n
        yield best, policy.probability(True, n, epsilon)
        yield other, policy.probability(False, n, epsilon)


@proof("proof-printed-draw-refuted", cites=("16.53", "E1"), assumes=(DRAWS, BRANCHES))
def printed_draw_refuted(sym: Any) -> Steps:
    """As printed, 16.53 misses 16.54 by (2ε-1)(n-1)/n on the argmax, so it is wrong unless ε = 1/2 or n = 1."""
    for epsilon, n, best, _ in _areas(sym, policy.explores_as_printed):
        yield best - policy.probability(True, n, epsilon), (2 * epsilon - 1) * (n - 1) / n
