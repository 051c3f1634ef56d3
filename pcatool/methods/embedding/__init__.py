"""Maps from distances: Isomap and principal coordinates."""
