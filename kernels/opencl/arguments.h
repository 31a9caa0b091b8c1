/* What the host and the device kernels share. This is both C and OpenCL C, so every field has 32 bits. */
#ifndef PRT_KERNELS_OPENCL_ARGUMENTS_H
#define PRT_KERNELS_OPENCL_ARGUMENTS_H

/* The first fault that a kernel finds in its data. */
typedef struct prt_cl_fault_record {
    unsigned token; /* 0 if there is none */
    unsigned value_low, value_high, limit;
} prt_cl_fault_record;

#endif
