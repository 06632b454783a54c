"""What the transcript readers share."""
