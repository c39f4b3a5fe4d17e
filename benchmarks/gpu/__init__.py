"""The suites that need a GPU, and a command that runs them after the GPU tests."""
