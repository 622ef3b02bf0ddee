"""What adapts Luigi to refcat: settings as parameters, cached stages, the lock, progress and failure."""
