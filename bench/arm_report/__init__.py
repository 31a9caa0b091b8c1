"""Estimates of the CPU kernels' speed on Arm cores that are not here."""
