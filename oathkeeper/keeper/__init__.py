"""The loop that the daemon and the embedded keeper share."""
