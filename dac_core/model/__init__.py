"""The deep abstaining classifier: tokens, network, kernels and training."""
