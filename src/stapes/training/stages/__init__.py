"""What each kind of stage in a recipe does."""
