"""The laws of the equations, as Hypothesis tests. Start with test_means.py, test_returns.py and test_policy.py."""
