"""The learners on the relay network: their training, their policies, and playing those."""
