"""From scores and truth to figures."""
