"""The page that shows how well models do on labelled audio."""
