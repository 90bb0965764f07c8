"""The two papers' own predictors and baselines, which Suffice is measured against. No forecast uses them."""
