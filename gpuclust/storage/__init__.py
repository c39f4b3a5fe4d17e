"""The saved model format: versioned JSON, whose loading runs no code."""
