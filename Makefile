# `make` builds the libraries and tools under build/ and installs nothing. `make help` lists the other targets, and
# docs/building.md the options.

# A variable on a parent make's command line replaces ours of the same name. So internal ones with a common name are
# marked `override`.

BUILD ?= build
CFLAGS ?= -O2 -g1
override VERSION := $(shell sed -n 's/^\#define PRT_VERSION "\(.*\)"/\1/p' runtime/include/plumbrt.h)

# Begins a recipe's line, and shows a word and the target instead of the command. V=1 shows the command, -s nothing.
ifeq ($(V),1)
announce =
else ifneq ($(findstring s,$(firstword -$(MAKEFLAGS))),)
announce = @
else
announce = @printf '  %-6s %s\n' $(1) '$@';
endif

ifdef SANITIZE
SANITIZER_FLAGS := -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
ASSERTIONS ?= 1
endif

# Tests run the programs in the folder TESTED. Unless ASSERTIONS says what this build has, it has no assertions, and
# the tests get a build of their own that does. So testing never changes what is installed or timed.
ifndef ASSERTIONS
override TESTED := $(BUILD)/checked
else ifeq ($(filter 0 1,$(ASSERTIONS)),)
$(error ASSERTIONS must be 0 or 1, not "$(ASSERTIONS)")
else
override TESTED := $(BUILD)
endif

PROJECT_CPPFLAGS := -I. -I$(BUILD)/generated -D_GNU_SOURCE $(if $(filter 1,$(ASSERTIONS)),-DPRT_ASSERTIONS)
# CI sets WERROR=1. It is not the default, so that a newer compiler's warning does not stop a user's build.
override WARNINGS := -Wall -Wextra -Wshadow -Wvla $(if $(filter 1,$(WERROR)),-Werror)
# No contraction: reference results must not depend on the compiler or the processor.
PROJECT_CFLAGS := -std=c11 $(WARNINGS) -fPIC -fvisibility=hidden -ffp-contract=off \
                  -fno-math-errno -ffunction-sections -fdata-sections -pthread $(SANITIZER_FLAGS)
# Unwind tables and padding between functions would add an eighth to the size. A debugger has the debug information.
PROJECT_CFLAGS += $(if $(SANITIZE),,-fno-asynchronous-unwind-tables) -fno-align-functions
override COMPILE = $(call announce,CC) $(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(PROJECT_CFLAGS) $(CFLAGS) $(OBJECT_CFLAGS) \
                   -MMD -MP -c $< -o $@
override LINK = $(call announce,LINK) $(CC) $(SANITIZER_FLAGS) $(CFLAGS) -pthread $(DROP_UNUSED) $(LDFLAGS)
override ARCHIVE = $(call announce,AR) rm -f $@ && $(AR) qcs $@
LIBRARY_LIBS := -lXNNPACK -lpthreadpool -lcpuinfo -lprotobuf-c -ldl -lm

# Macros that say what this build leaves out. Only the files that include omitted_features.h see them.
OMITTED_FEATURES :=

sources_in = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(patsubst $(BUILD)/%,%,$(1)))

# Replaces $@ with what a command prints, unless that is what it holds.
update_from = mkdir -p $(@D) && { $(1); } > $@.new && if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

# Is not empty if the option named $(1) is 0.
is_left_out = $(if $(filter-out 0 1,$($(1))),$(error $(1) must be 0 or 1, not "$($(1))"),$(filter 0,$($(1))))

# Runs make again, on every core unless told otherwise.
CORE_COUNT = $(shell nproc 2> /dev/null || getconf _NPROCESSORS_ONLN)
IN_PARALLEL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(CORE_COUNT))

LIBRARY_SOURCES := $(call sources_in,runtime kernels backends loader)
LIBRARY_OBJECTS :=
GENERATED_HEADERS := $(BUILD)/generated/omitted_features.h

.PHONY: all always
all:

include runtime/package/target.mk

# A folder with build rules of its own keeps them in a module.mk, which may add to the three lists above.
include runtime/base/parallel/module.mk
include $(sort $(wildcard kernels/*/module.mk backends/module.mk backends/*/module.mk loader/module.mk))

LIBRARY_OBJECTS += $(call objects_of,$(LIBRARY_SOURCES))

# Size counts on a device, so at -O2 the rest of the library is optimised for that. These reference kernels take most of
# rtcheck's time, or have no faster kernel.
HOT_FOLDERS := kernels/simd backends/simd runtime/graph runtime/bind/resize \
    $(addprefix kernels/ops/,common conv elementwise index linalg ml random)
COLD_OBJECTS := $(filter-out $(foreach folder,$(HOT_FOLDERS),$(BUILD)/obj/$(folder)/%),$(LIBRARY_OBJECTS))
$(COLD_OBJECTS): OBJECT_CFLAGS += $(if $(filter -O2,$(CFLAGS)),-Os)

STATIC_LIBRARY := $(BUILD)/lib/libplumbrt.a
SHARED_LIBRARY := $(if $(filter -static,$(LDFLAGS)),,$(BUILD)/lib/$(LINKED_LIBRARY))

all: $(STATIC_LIBRARY) $(SHARED_LIBRARY)

$(BUILD)/generated/omitted_features.h: always
	@$(call update_from,for macro in $(OMITTED_FEATURES); do echo "#define $$macro"; done)

# Everything is compiled again when the compiler or its flags change, and linked again when the libraries do.
override SETTINGS := $(BUILD)/settings
$(SETTINGS): always
	@$(call update_from,echo '$(subst ',,$(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(PROJECT_CFLAGS) $(CFLAGS))')

LINK_SETTINGS := $(BUILD)/link-settings
$(LINK_SETTINGS): always
	@$(call update_from,echo '$(subst ',,$(LDFLAGS) $(LIBRARY_LIBS) $(BENCH_LIBS))')

# Names the package to install for each of some libraries whose header is missing.
check_dependencies = runtime/package/check-dependencies '$(1)' $(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(CFLAGS)

$(BUILD)/dependencies.checked: $(SETTINGS) $(LINK_SETTINGS)
	@$(call check_dependencies,$(LIBRARY_LIBS)) && touch $@

$(LIBRARY_OBJECTS): $(SETTINGS) | $(GENERATED_HEADERS)
$(GENERATED_HEADERS): | $(BUILD)/dependencies.checked

$(BUILD)/obj/%.o: %.c $(SETTINGS) | $(GENERATED_HEADERS)
	@mkdir -p $(@D)
	$(COMPILE)

$(BUILD)/obj/generated/%.o: $(BUILD)/generated/%.c
	@mkdir -p $(@D)
	$(COMPILE)

$(BUILD)/objects: always
	@$(call update_from,echo $(LIBRARY_OBJECTS))

$(STATIC_LIBRARY): $(LIBRARY_OBJECTS) $(BUILD)/objects $(LINK_SETTINGS)
	@mkdir -p $(@D)
	$(ARCHIVE) $(LIBRARY_OBJECTS)

$(SHARED_LIBRARY): $(LIBRARY_OBJECTS) $(BUILD)/objects $(LINK_SETTINGS)
	@mkdir -p $(@D)
	$(LINK) $(SHARED_FLAGS) -o $@ $(LIBRARY_OBJECTS) $(LIBRARY_LIBS)
	@ln -sf $(@F) $(@D)/$(SONAME)

include bench/module.mk
include $(filter-out bench/module.mk,$(sort $(wildcard bench/*.mk examples/*.mk tests/*.mk tests/*/*.mk .ci/*.mk)))
include runtime/package/install.mk

.PHONY: clean help
clean: ## remove everything built, the model zoo included
	rm -rf $(BUILD)

help: ## list these targets
	@sed -n 's/^\([a-z0-9-]*\):.*## \(.*\)/\1\t\2/p' $(MAKEFILE_LIST) | sort | expand -t 22

# An option that no rule reads may be a typing mistake. A parent make hands down its own, so this is only a warning,
# and only at the top.
ifeq ($(MAKELEVEL),0)
GIVEN_OPTIONS := $(foreach name,$(.VARIABLES),$(if $(filter command,$(firstword $(origin $(name)))),$(name)))
USUAL_OPTIONS := AM_UPDATE_INFO_DIR AS CPP CXX CXXFLAGS INSTALL LD NM PKG_CONFIG RANLIB SHELL VERBOSE
UNUSED_OPTIONS := $(strip $(foreach name,$(filter-out $(USUAL_OPTIONS),$(GIVEN_OPTIONS)),\
                    $(shell grep -qE '([$$].|ifn?def )$(name)\b' $(MAKEFILE_LIST) || echo '$(name)')))
$(if $(UNUSED_OPTIONS),$(warning Nothing here uses $(UNUSED_OPTIONS). docs/building.md lists the options))
endif

.DELETE_ON_ERROR:
.SECONDARY:
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
