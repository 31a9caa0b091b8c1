# THREADS=0 builds a library that runs on the calling thread alone.

ifeq ($(THREADS),0)
LIBRARY_SOURCES := $(filter-out runtime/base/parallel/%,$(LIBRARY_SOURCES)) runtime/base/parallel/absent.c
LIBRARY_LIBS := $(filter-out -lpthreadpool,$(LIBRARY_LIBS))
else
LIBRARY_SOURCES := $(filter-out runtime/base/parallel/absent.c,$(LIBRARY_SOURCES))
endif
