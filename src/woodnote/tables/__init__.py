"""Tables that people type or export, and the CSV files that Woodnote writes."""
