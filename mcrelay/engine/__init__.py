"""Monte Carlo simulation: replicas, threads, warm-up and intervals."""
