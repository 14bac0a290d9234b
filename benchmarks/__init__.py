"""Speed and memory, as ratios to peers that run beside us: ``python -m benchmarks``."""
