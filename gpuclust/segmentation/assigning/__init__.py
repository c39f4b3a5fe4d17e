"""Later: what a saved model needs to take new customers, and to say how they differ."""
