"""`cost --build`: the user's project, built under each config."""
