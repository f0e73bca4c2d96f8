"""Decoders: one small interface over plain WAV, libsndfile and FFmpeg."""
