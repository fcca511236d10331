"""Q-learning, tabular and deep. Nothing here knows about relays."""
