"""Tasks on which circuits are tested, a module each."""
