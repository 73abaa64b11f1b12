"""What the rows mean: series and baselines, devices, statistics, and which rows can be trusted."""
