"""Our models, other people's and score files, behind one interface."""
