"""The local web app for listening and labelling."""
