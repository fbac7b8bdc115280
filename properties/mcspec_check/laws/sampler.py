"""The law of a sampler's draws. It runs outside Hypothesis, which resets the generators for each example."""

import random
from dataclasses import replace
from itertools import chain, takewhile
from typing import TYPE_CHECKING

from mcspec_check.findings import Finding, Verdict
from mcspec_check.load.role import Lost, Raised

if TYPE_CHECKING:  # `mcspec show` reads this law's statement, and must not wait for NumPy
    from mcspec_check.laws.subject import RoleSubject

ID, CITES = "argmax-frequency", ("16.53", "16.54")
STATEMENT = "Drawn actions are the best with frequency 1-ε+ε/n and each other with ε/n, by the sequential test."

# A row of Q, ε and the number of draws. These are always drawn; at ε = 0 a single wrong draw is proof.
BATCHES = (
    ((1, 3, 2, 0.5), 0.9, 3000),
    ((1, 3, 2, 0.5), 0.3, 500),
    ((2, 1, 0.5, 3), 0, 400),
    ((-2, -1, -3, -4), 0.3, 150),
    ((1, -1, 0, 0), 0.3, 150),
    ((2, 1), 0.45, 300),
    ((2, 2, 1, 2, 0, 1), 0.45, 300),
    ((1, 2, 0), 1, 200),
    ((1, 2, 0), 0.02, 300),
    ((0, 0, 0), 0.3, 20),
    ((-1, 0, -2), 0, 20),
    ((1e-5, 2e-5, 0), 0, 20),
    ((1000, 1000.5, 999), 0, 20),
    ((-1.02e12, -1e12, -1.01e12), 0, 20),
    (tuple(range(40)), 0, 20),
)
# A fault is named only once its policy has also fitted these.
CONFIRMING = (
    ((1, 3, 2, 0.5), 0.25, 3000),
    ((1, 2), 0.15, 3000),
    ((3, 1, 2, 5, 4), 0.6, 2000),
    ((1, 3, 2), 0.03, 2000),
    ((-0.3, -0.2, -0.1, -0.4), 0.1, 200),
    ((-3, 1, 2), 0.1, 200),
)
# These are drawn only while the verdict or the fault's name is open.
MORE = (((3, 1, 2, 0.5), 0.9, 5000), ((1, 2), 0.45, 4000), ((1, 2, 3, 6, 5, 4), 0.45, 4000), ((2, 1), 0.9, 20_000))


def unknown_epsilon(law: str, cites: tuple[str, ...]) -> Finding:
    """A policy alone cannot show whether it explores as often as was meant: 0.9 may be a swapped 0.1."""
    advice = "give --epsilon to say what it should be"
    return Finding(law, Verdict.INCONCLUSIVE, cites, "its ε could not be found", advice=advice)


def judge_draws(subject: "RoleSubject", seed: int) -> Finding:
    """Ask a sampler for batches of actions until the sequential test has a verdict, and a name for any mistake."""
    from mcspec_check.judge.actions import ActionJudge
    from mcspec_check.laws.fitting import fit

    seeds = random.Random(seed)
    judge = ActionJudge("constant" if subject.knows_epsilon else subject.spec.schedule, subject.spec.epsilon)
    has_epsilon = subject.takes_epsilon or subject.fixed("epsilon") is not None  # under a schedule, where it starts
    confirming, more = takewhile(lambda _: judge.suspects, CONFIRMING), takewhile(lambda _: not judge.settled, MORE)
    for row, epsilon, draws in chain(BATCHES, confirming, more):
        case = fit(subject, {"q_values": list(map(float, row)), "epsilon": float(epsilon)})
        try:
            actions = subject.choose_actions(**case, draws=draws, seed=seeds.getrandbits(31))
        except Raised as error:
            return Finding(ID, Verdict.FAIL, CITES, str(error), case)
        except Lost as lost:
            if all(finding.verdict is not Verdict.FAIL for finding in judge.findings()):
                return Finding(ID, Verdict.ERROR, CITES, str(lost))
            break
        judge.feed_draws(case["q_values"], case["epsilon"] if has_epsilon else None, actions)
    findings = judge.findings()
    worst = Verdict.worst(finding.verdict for finding in findings)
    if worst is Verdict.PASS and not has_epsilon and subject.spec.schedule != "any":
        return unknown_epsilon(ID, CITES)
    return replace(next(finding for finding in reversed(findings) if finding.verdict is worst), law=ID, cites=CITES)
