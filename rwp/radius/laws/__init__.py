"""The laws of Theorem 6.1, and the finite-sample law that they are limits of."""
