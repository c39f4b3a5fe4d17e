"""Stage 3: the features as points, the segments' centres, and each row's segment."""
