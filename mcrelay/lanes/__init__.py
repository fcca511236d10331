"""The slot loop, over blocks of replicas that run side by side in SIMD lanes."""
