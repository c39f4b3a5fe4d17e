"""K-means on row sources: seeding, batched Lloyd, and the choice among restarts."""
