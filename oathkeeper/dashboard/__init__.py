"""The terminal dashboard. `feed` reads the store off the screen's thread; `app` shows it and takes keys."""
