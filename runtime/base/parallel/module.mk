# THREADS=0 builds a library that runs on the calling thread alone. PTHREADPOOL=0 keeps our own workers.

ifeq ($(THREADS),0)
LIBRARY_SOURCES := $(filter-out runtime/base/parallel/%,$(LIBRARY_SOURCES)) runtime/base/parallel/absent.c
else
UNUSED_GATE := $(if $(call is_left_out,PTHREADPOOL),pthreadpool_gate,no_pthreadpool)
LIBRARY_SOURCES := $(filter-out $(patsubst %,runtime/base/parallel/%.c,absent $(UNUSED_GATE)),$(LIBRARY_SOURCES))
endif

ifneq ($(filter 0,$(THREADS) $(PTHREADPOOL)),)
LIBRARY_LIBS := $(filter-out -lpthreadpool,$(LIBRARY_LIBS))
endif
