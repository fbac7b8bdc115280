"""The proofs in proofs.py hold, and the witnesses in errata.py give the values that they state."""

import pytest

from mcspec_laws.errata import ERRATA
from mcspec_laws.proofs import PROOFS


@pytest.mark.parametrize("proof", PROOFS, ids=lambda proof: proof.id)
def test_proof(proof):
    proof.run()  # raises unless the two sides of every step cancel


@pytest.mark.parametrize("erratum", ERRATA, ids=lambda erratum: erratum.id)
def test_witness(erratum):
    assert erratum.witness()
