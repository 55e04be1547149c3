"""Tests and measures the GPU's paths with one command: `python -m benchmarks.gpu`."""
