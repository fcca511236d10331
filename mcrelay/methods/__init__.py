"""Ways to get the metrics of a model. Each says what it supports."""
