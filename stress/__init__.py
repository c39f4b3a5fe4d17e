"""Long checks that stay outside the quick suite. Each module runs with `python -m`."""
