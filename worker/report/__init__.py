"""Evidence for moderators: one self-contained HTML page for a scan or for a verdict."""
