"""Forest soundscapes: what was sounding, where and when."""
