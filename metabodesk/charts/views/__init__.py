"""One small function per plot. Every module below this package is found."""
