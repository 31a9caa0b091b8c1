# `make` builds the libraries and tools under build/ and installs nothing. `make help` lists the other targets.

BUILD ?= build
CFLAGS ?= -O2 -g1

ifdef SANITIZE
SANITIZER_FLAGS := -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
endif

PROJECT_CPPFLAGS := -I. -I$(BUILD)/generated -D_GNU_SOURCE
# No contraction: reference results must not depend on the compiler or the processor.
PROJECT_CFLAGS := -std=c11 -Wall -Wextra -Wshadow -Wvla -Werror -fPIC -fvisibility=hidden -ffp-contract=off \
                  -fno-math-errno -ffunction-sections -fdata-sections -pthread $(SANITIZER_FLAGS)
COMPILE = $(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(PROJECT_CFLAGS) $(CFLAGS) $(EXTRA_CFLAGS) -MMD -MP -c $< -o $@
LINK = $(CC) $(SANITIZER_FLAGS) $(CFLAGS) -pthread -Wl,--gc-sections -Wl,--as-needed $(LDFLAGS)
LIBRARY_LIBS := -lXNNPACK -lpthreadpool -lcpuinfo -lprotobuf-c -ldl -lm

sources_in = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(patsubst $(BUILD)/%,%,$(1)))

LIBRARY_SOURCES := $(call sources_in,runtime kernels backends loader)
LIBRARY_OBJECTS :=
GENERATED_HEADERS :=

.PHONY: all
all:

# A folder with build rules of its own keeps them in a module.mk, which may add to the three lists above.
include $(sort $(wildcard kernels/*/module.mk backends/*/module.mk loader/module.mk))

LIBRARY_OBJECTS += $(call objects_of,$(LIBRARY_SOURCES))
STATIC_LIBRARY := $(BUILD)/lib/libplumbrt.a
SHARED_LIBRARY := $(BUILD)/lib/libplumbrt.so

all: $(STATIC_LIBRARY) $(SHARED_LIBRARY)

$(BUILD)/obj/%.o: %.c | $(GENERATED_HEADERS)
	@mkdir -p $(@D)
	$(COMPILE)

$(BUILD)/obj/generated/%.o: $(BUILD)/generated/%.c | $(GENERATED_HEADERS)
	@mkdir -p $(@D)
	$(COMPILE)

$(STATIC_LIBRARY): $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	rm -f $@
	$(AR) qcs $@ $^

$(SHARED_LIBRARY): $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -shared -o $@ $^ $(LIBRARY_LIBS)

include bench/module.mk $(filter-out bench/module.mk,$(sort $(wildcard bench/*.mk examples/*.mk tests/*.mk tests/*/*.mk .ci/*.mk)))

.PHONY: clean help
clean: ## remove everything built, the model zoo included
	rm -rf $(BUILD)

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' $(MAKEFILE_LIST) | sort | expand -t 18

.DELETE_ON_ERROR:
.SECONDARY:
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
