"""The `woodnote` recipe: a small network trained on soundscapes mixed afresh for each step."""
