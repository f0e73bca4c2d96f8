"""The results folder: write, resume, query, export."""
