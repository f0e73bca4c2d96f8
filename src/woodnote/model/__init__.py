"""The model file, its front end and inference."""
