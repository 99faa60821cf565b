"""Making models: recipes, networks, and the stages that fit and compress them."""
