"""The long run of a Markov chain, the optimum of a decision process, and both for any model."""
