"""Other tools' tables of detections: reading them, and finding their recordings."""
