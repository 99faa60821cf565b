"""Networks in torch: float, fused and simulated integer."""
