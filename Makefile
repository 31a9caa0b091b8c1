# `make` builds the libraries and tools under build/ and installs nothing. `make help` lists the other targets, and
# docs/building.md the options.

BUILD ?= build
CFLAGS ?= -O2 -g1
VERSION := $(shell sed -n 's/^\#define PRT_VERSION "\(.*\)"/\1/p' runtime/include/plumbrt.h)
SONAME := libplumbrt.so.0

ifdef SANITIZE
SANITIZER_FLAGS := -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
endif

PROJECT_CPPFLAGS := -I. -I$(BUILD)/generated -D_GNU_SOURCE
ASSERTIONS ?= $(if $(SANITIZE),1,0)
PROJECT_CPPFLAGS += $(if $(filter 1,$(ASSERTIONS)),-DPRT_ASSERTIONS)
# CI sets WERROR=1. It is not the default, so that a newer compiler's warning does not stop a user's build.
WARNINGS := -Wall -Wextra -Wshadow -Wvla $(if $(filter 1,$(WERROR)),-Werror)
# No contraction: reference results must not depend on the compiler or the processor.
PROJECT_CFLAGS := -std=c11 $(WARNINGS) -fPIC -fvisibility=hidden -ffp-contract=off \
                  -fno-math-errno -ffunction-sections -fdata-sections -pthread $(SANITIZER_FLAGS)
COMPILE = $(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(PROJECT_CFLAGS) $(CFLAGS) $(EXTRA_CFLAGS) -MMD -MP -c $< -o $@
LINK = $(CC) $(SANITIZER_FLAGS) $(CFLAGS) -pthread -Wl,--gc-sections -Wl,--as-needed $(LDFLAGS)
LIBRARY_LIBS := -lXNNPACK -lpthreadpool -lcpuinfo -lprotobuf-c -ldl -lm

# The benchmarks take a count from the same variable.
ifeq ($(THREADS),0)
PROJECT_CPPFLAGS += -DPRT_NO_THREADS
LIBRARY_LIBS := $(filter-out -lpthreadpool,$(LIBRARY_LIBS))
endif

sources_in = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(patsubst $(BUILD)/%,%,$(1)))

# Replaces $@ with what a command prints, unless that is what it holds.
update_from = mkdir -p $(@D) && { $(1); } > $@.new && if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

# Runs make again, on every core unless told otherwise.
IN_PARALLEL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

LIBRARY_SOURCES := $(call sources_in,runtime kernels backends loader)
LIBRARY_OBJECTS :=
GENERATED_HEADERS :=

.PHONY: all always
all:

# A folder with build rules of its own keeps them in a module.mk, which may add to the three lists above.
include $(sort $(wildcard kernels/*/module.mk backends/module.mk backends/*/module.mk loader/module.mk))

LIBRARY_OBJECTS += $(call objects_of,$(LIBRARY_SOURCES))
STATIC_LIBRARY := $(BUILD)/lib/libplumbrt.a
SHARED_LIBRARY := $(BUILD)/lib/libplumbrt.so

all: $(STATIC_LIBRARY) $(SHARED_LIBRARY)

# Everything is rebuilt when the compiler, its flags or the list of libraries change.
SETTINGS := $(BUILD)/settings
SETTINGS_TEXT := $(subst ',,$(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(PROJECT_CFLAGS) $(CFLAGS) $(LDFLAGS) $(LIBRARY_LIBS))
$(SETTINGS): always
	@$(call update_from,echo '$(SETTINGS_TEXT)')
	@[ ! $@ -nt $@.checked -a -e $@.checked ] || { .ci/check-dependencies '$(LIBRARY_LIBS)' \
	    $(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(CFLAGS) && touch $@.checked; }

$(LIBRARY_OBJECTS): $(SETTINGS) | $(GENERATED_HEADERS)
$(GENERATED_HEADERS): | $(SETTINGS)

$(BUILD)/obj/%.o: %.c $(SETTINGS) | $(GENERATED_HEADERS)
	@mkdir -p $(@D)
	$(COMPILE)

$(BUILD)/obj/generated/%.o: $(BUILD)/generated/%.c
	@mkdir -p $(@D)
	$(COMPILE)

$(BUILD)/objects: always
	@$(call update_from,echo $(LIBRARY_OBJECTS))

$(STATIC_LIBRARY): $(LIBRARY_OBJECTS) $(BUILD)/objects
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) qcs $@ $(LIBRARY_OBJECTS)

# Packed relocations save 5% of the size, but need a linker that writes them and a C library that reads them.
PACKED_RELOCATIONS = $(shell echo 'int main(void) { return sizeof(char[__GLIBC_PREREQ(2, 36) ? 1 : -1]); }' | \
    $(CC) -include features.h -x c - -o $(BUILD)/probe -Wl,--fatal-warnings,-z,pack-relative-relocs 2> /dev/null && \
    echo -Wl,-z,pack-relative-relocs; rm -f $(BUILD)/probe)

$(SHARED_LIBRARY): $(LIBRARY_OBJECTS) $(BUILD)/objects
	@mkdir -p $(@D)
	@$(LINK) -shared -Wl,-soname,$(SONAME) $(PACKED_RELOCATIONS) -o $@ $(LIBRARY_OBJECTS) $(LIBRARY_LIBS)
	ln -sf $(@F) $(@D)/$(SONAME)

include bench/module.mk
include $(filter-out bench/module.mk,$(sort $(wildcard bench/*.mk examples/*.mk tests/*.mk tests/*/*.mk .ci/*.mk)))
include runtime/package/install.mk

.PHONY: clean help
clean: ## remove everything built, the model zoo included
	rm -rf $(BUILD)

help: ## list these targets
	@sed -n 's/^\([a-z0-9-]*\):.*## \(.*\)/\1\t\2/p' $(MAKEFILE_LIST) | sort | expand -t 22

# An option that no rule reads is a mistake, unless it is one of those that packaging tools pass to every project.
GIVEN_OPTIONS := $(foreach name,$(.VARIABLES),$(if $(filter command,$(firstword $(origin $(name)))),$(name)))
IGNORED_OPTIONS := AM_UPDATE_INFO_DIR AS CPP CXX CXXFLAGS INSTALL LD NM PKG_CONFIG RANLIB SHELL V VERBOSE
UNKNOWN_OPTIONS := $(foreach name,$(filter-out $(IGNORED_OPTIONS),$(GIVEN_OPTIONS)),\
                     $(shell grep -qE '([$$].|ifn?def )$(name)\b' $(MAKEFILE_LIST) || echo $(name)))
ifneq ($(strip $(UNKNOWN_OPTIONS)),)
$(error Unknown option: $(strip $(UNKNOWN_OPTIONS)). docs/building.md lists the options)
endif

.DELETE_ON_ERROR:
.SECONDARY:
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
