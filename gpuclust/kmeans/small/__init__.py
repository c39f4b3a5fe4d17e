"""Breathing on a sample so small that a kernel call would cost more than its work.

It is one compiled loop on the host for every backend, and it settles by Hartigan's moves, which
need fewer passes than Lloyd's. Its rows are rounded to float32; the exact Lloyd that follows
makes up for that.
"""
