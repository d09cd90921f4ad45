"""Training one agent, on PyTorch or as a kernel."""
