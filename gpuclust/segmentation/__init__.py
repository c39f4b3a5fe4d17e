"""Customer segmentation: from a table to segments that can be explained and acted on."""
