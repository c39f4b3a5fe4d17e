"""Long checks, each run by its own command. No file is named `test_*`, so `pytest` passes by."""
