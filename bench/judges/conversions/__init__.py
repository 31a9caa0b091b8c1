"""Faults planted in real conversions, which `rtcheck --against` must name."""
