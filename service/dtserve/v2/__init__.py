"""The Open Inference Protocol over REST, with Triton's binary tensors in requests."""
