"""The paper's solver: stochastic gradients of a smoothed objective."""
