"""The results folder: write, read, migrate."""
