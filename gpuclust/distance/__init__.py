"""Distance matrices and nearest rows."""
