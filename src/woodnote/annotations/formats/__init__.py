"""Readers of the formats that labels come in. Each gives a Sheet of names as they were typed."""
