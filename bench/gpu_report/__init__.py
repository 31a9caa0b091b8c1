"""Static counts of the OpenCL kernels, from the compilers of GPUs that are not here."""
