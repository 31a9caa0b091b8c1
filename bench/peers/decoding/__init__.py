"""What the decoding benchmark needs: each peer's greedy loop, and the bytes that a token reads."""
