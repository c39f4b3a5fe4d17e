"""The mathematics that every kernel family shares, each piece defined once."""
