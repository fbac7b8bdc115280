"""A proof is worth something only if it fails once its equation is altered."""

import pytest

from mcspec import means, policy, suffixes
from mcspec.arithmetic import ratio, sigma
from mcspec_laws import algebra
from mcspec_laws.proofs import PROOFS

ALTERED = [
    # The first is right at s = 1 and the second for a true mean of s-1 returns, so base and step are both needed.
    ("incremental-equals-batch", means, "incremental_mean", lambda q, s, r: ((s - 1) * q + r) / (2 * s - 1)),
    ("incremental-equals-batch", means, "incremental_mean", lambda q, s, r: q if s == 1 else q + (r - q) / s),
    ("incremental-equals-batch", means, "sample_mean", lambda R, m: sigma(R, 1, m) / (m + 1)),
    ("incremental-equals-batch", means, "sample_mean", lambda R, m: sigma(R, 0, m - 1) / m),
    ("step-form", means, "incremental_mean", lambda q, s, r: (s * q + r) / (s + 1)),
    ("mean-and-variance", means, "sample_mean", lambda R, m: sigma(R, 1, m)),
    ("mean-and-variance", means, "sample_mean", lambda R, m: sigma(R, 1, 2 * m) / (2 * m)),
    ("mean-and-variance", means, "sample_mean", lambda R, m: R[m]),
    ("suffix-recurrence", suffixes, "suffix_mean", lambda r, t, T: sigma(r, t + 1, T) / T),
    ("suffix-recurrence", suffixes, "suffix_mean", lambda r, t, T: sigma(r, t, T - 1) / (T - t)),
    ("suffix-recurrence", suffixes, "suffix_mean", lambda r, t, T: -sigma(r, T + 1, t) / (T - t)),
    ("suffix-generalises", suffixes, "trajectory_mean", lambda r, T: sigma(r, 1, T) / (T + 1)),
    ("suffix-generalises", suffixes, "second_point_mean", lambda r, T: sigma(r, 2, T) / T),
    ("sums-to-one", policy, "probability", lambda best, n, e, k=1: ratio(1 - e, k) if best else e / n),
    ("sums-to-one", policy, "probability", lambda best, n, e, k=1: int(best) * (1 - e) + e / n),
    ("draw-gives-probabilities", policy, "explores", policy.explores_as_printed),
    ("draw-gives-probabilities", policy, "in_cell", lambda u, a, n: (a <= (n + 1) * u) & ((n + 1) * u < a + 1)),
    ("draw-gives-probabilities", policy, "in_cell", lambda u, a, n: (a + 1 <= n * u) & (n * u < a + 2)),
    ("draw-gives-probabilities", policy, "probability", lambda best, n, e, k=1: 1 - e if best else e / (n - 1)),
    ("printed-draw-refuted", policy, "explores_as_printed", policy.explores),
]
BY_ID = {proof.id.removeprefix("proof-"): proof for proof in PROOFS}


@pytest.mark.parametrize(("id", "module", "name", "altered"), ALTERED, ids=[row[0] for row in ALTERED])
def test_a_proof_fails_when_its_equation_is_altered(monkeypatch, id, module, name, altered):
    BY_ID[id].run()
    monkeypatch.setattr(module, name, altered)
    with pytest.raises(algebra.Unproved):
        BY_ID[id].run()


def test_every_proof_is_challenged_and_names_what_it_assumes():
    assert {row[0] for row in ALTERED} == set(BY_ID)
    assert all(proof.assumes and proof.statement for proof in PROOFS)
