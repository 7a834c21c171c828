"""The deep abstaining classifier: a convolutional network, its fast forms and its training."""
