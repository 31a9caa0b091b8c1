# XNNPACK=0 builds without XNNPACK. XNNPACK_DIR=PREFIX uses the headers and libraries installed under PREFIX instead of
# the distribution's, and XNNPACK_LIBS replaces the libraries to link.

XNNPACK ?= 1
XNNPACK_LIBS ?= -lXNNPACK

ifeq ($(filter 0 1,$(XNNPACK)),)
$(error XNNPACK must be 0 or 1, not "$(XNNPACK)")
endif

ifeq ($(XNNPACK)$(findstring 0,$(PTHREADPOOL)$(CPUINFO)),10)
$(error XNNPACK needs pthreadpool and cpuinfo: with PTHREADPOOL=0 or CPUINFO=0, set XNNPACK=0 too)
endif

ifdef XNNPACK_DIR
ifeq ($(wildcard $(XNNPACK_DIR)/include/xnnpack.h),)
$(error XNNPACK_DIR=$(XNNPACK_DIR) has no include/xnnpack.h: name the prefix under which XNNPACK is installed)
endif
XNNPACK_FOLDERS := $(abspath $(wildcard $(XNNPACK_DIR)/lib $(XNNPACK_DIR)/lib64))
# A static XNNPACK keeps its micro-kernels in an archive of their own, and later ones are partly C++.
XNNPACK_ARCHIVES := $(wildcard $(addsuffix /lib*microkernels-prod.a,$(XNNPACK_FOLDERS)))
PROJECT_CPPFLAGS += -isystem $(XNNPACK_DIR)/include
XNNPACK_LINK := $(foreach folder,$(XNNPACK_FOLDERS),-L$(folder) -Wl,-rpath,$(folder)) $(XNNPACK_LIBS) \
                $(if $(XNNPACK_ARCHIVES),$(XNNPACK_ARCHIVES) -lstdc++)
else
XNNPACK_LINK := $(XNNPACK_LIBS)
endif

LIBRARY_LIBS := $(filter-out -lXNNPACK,$(LIBRARY_LIBS))
ifeq ($(XNNPACK),1)
LIBRARY_LIBS := $(XNNPACK_LINK) $(LIBRARY_LIBS)
XNNPACK_PROBE = backends/xnnpack/find-generation $(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(CFLAGS)
else
LIBRARY_SOURCES := $(filter-out backends/xnnpack/%,$(LIBRARY_SOURCES)) backends/xnnpack/backend.c
XNNPACK_PROBE = echo 0
endif

# Probed on every build, and rewritten only when the answer changes.
GENERATED_HEADERS += $(BUILD)/generated/xnnpack_generation.h
.PHONY: probe-xnnpack
$(BUILD)/generated/xnnpack_generation.h: probe-xnnpack
	@mkdir -p $(@D)
	@generation=$$($(XNNPACK_PROBE)) && line="#define PRT_XNNPACK_GENERATION $$generation /* $(XNNPACK_DIR) */" && \
	    { [ "$$line" = "$$(cat $@ 2>/dev/null)" ] || echo "$$line" > $@; }
