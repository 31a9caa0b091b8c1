# OPENCL=0 builds without the OpenCL backend, and so without its headers and kernels.

OPENCL ?= 1

ifeq ($(filter 0 1,$(OPENCL)),)
$(error OPENCL must be 0 or 1, not "$(OPENCL)")
endif

ifeq ($(OPENCL),1)
LIBRARY_SOURCES := $(filter-out backends/opencl/absent.c,$(LIBRARY_SOURCES))
else
LIBRARY_SOURCES := $(filter-out backends/opencl/%,$(LIBRARY_SOURCES)) backends/opencl/absent.c
OMITTED_FEATURES += PRT_NO_DLOPEN
LIBRARY_LIBS := $(filter-out -ldl,$(LIBRARY_LIBS))
endif
