"""The Markov chain of the fills: exact metrics, and the policy of least waste."""
