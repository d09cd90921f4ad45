"""Scripts that measure antgpu beside baselines and peers. `python -m benchmarks` rewrites reports/."""
