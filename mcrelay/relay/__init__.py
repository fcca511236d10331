"""The paper's network as a model, with its rules, learners, exact chain and rare events."""
