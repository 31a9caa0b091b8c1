# The three tools. Everything but their mains goes into one archive, which the tests link too.

override TOOLS := $(patsubst bench/%/main.c,%,$(wildcard bench/*/main.c))
TOOL_PROGRAMS := $(addprefix $(BUILD)/bin/,$(TOOLS))
BENCH_SOURCES := $(filter-out %/main.c,$(call sources_in,$(addprefix bench/,common tensors inputs state checker $(TOOLS))))
BENCH_LIBRARY := $(BUILD)/obj/bench/libbench.a
BENCH_LIBS := $(if $(call is_left_out,MINIZIP),,-lminizip -lz) $(if $(filter macos,$(TARGET_SYSTEM)),-liconv) -lm
BENCH_SOURCES := $(filter-out bench/tensors/$(if $(call is_left_out,MINIZIP),npz,no_npz).c,$(BENCH_SOURCES))

all: $(TOOL_PROGRAMS)

ifeq ($(OPENCL),0)
OMITTED_FEATURES += BENCH_OMIT_OPENCL
endif

# The ONNX fields that the tools write and the library does not read.
WRITE_ONLY_SCHEMA := $(BUILD)/generated/bench/tensors/write_only.pb-c
GENERATED_HEADERS += $(WRITE_ONLY_SCHEMA).h
$(BUILD)/obj/bench/tensors/onnx_messages.o: | $(WRITE_ONLY_SCHEMA).h

# The maps in test data, which only the tools read.
MAP_SCHEMA := $(BUILD)/generated/bench/tensors/map_sequence.pb-c
GENERATED_HEADERS += $(MAP_SCHEMA).h
$(BUILD)/obj/bench/tensors/map_sequence.o: | $(MAP_SCHEMA).h

$(BENCH_LIBRARY): $(call objects_of,$(BENCH_SOURCES) $(WRITE_ONLY_SCHEMA).c $(MAP_SCHEMA).c) $(LINK_SETTINGS)
	$(ARCHIVE) $(filter %.o,$^)

# The library builds without minizip, so it is looked for only here.
$(BUILD)/obj/bench/tensors/npz.o: | $(BUILD)/minizip.checked
$(BUILD)/minizip.checked: $(SETTINGS)
	@$(call check_dependencies,$(BENCH_LIBS)) && touch $@

$(TOOL_PROGRAMS): $(BUILD)/bin/%: $(BUILD)/obj/bench/%/main.o $(BENCH_LIBRARY) $(STATIC_LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(BENCH_LIBS) $(LIBRARY_LIBS)

# The tests run the programs.
$(BUILD)/bin/rttest: | $(TOOL_PROGRAMS)

$(BUILD)/bin/select_operators: $(BUILD)/obj/bench/registry/select_operators.o $(BUILD)/obj/bench/registry/lowerings.o \
    $(STATIC_LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBRARY_LIBS)

# The pages are committed, so that a cross-build can install them.
MAN_PAGES := $(TOOLS:%=docs/man/%.1)

.PHONY: man
man: $(TOOL_PROGRAMS) ## write the tools' manual pages again from their flags
	@mkdir -p docs/man
	for tool in $(TOOLS); do $(BUILD)/bin/$$tool --help=man > docs/man/$$tool.1 || exit; done
