"""The reference under the oracle: the laws about random draws and whole training runs.

All the other laws are plain Hypothesis tests, in mcspec_laws/.
"""

import pytest

from mcspec_check.verifying import oracle_checks

CHECKS = oracle_checks(seed=0)


@pytest.mark.parametrize("law", CHECKS)
def test_the_reference_passes(law):
    findings = CHECKS[law]()
    assert [finding.verdict for finding in findings] == ["pass"], findings
