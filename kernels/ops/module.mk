# The registry lists PRT_OPERATOR lines, sorted by name: all of them, or what the models in OPS_FROM need and the names
# in OPS. WITHOUT="ml strings" leaves out those of the groups ml, sequences, signal and strings.
# WITHOUT=tflite leaves out that format's reader, as OPS_FROM does if no model has the format.

LEFT_OUT_SOURCES := $(foreach group,$(WITHOUT),$(or $(filter kernels/ops/$(group)/%,$(LIBRARY_SOURCES)), \
                                                    $(filter loader/tflite/%,$(filter loader/$(group)/%,$(LIBRARY_SOURCES))), \
                                                    $(error WITHOUT names no group of operators: $(group))))
LIBRARY_SOURCES := $(filter-out $(LEFT_OUT_SOURCES),$(LIBRARY_SOURCES))
OPERATOR_SOURCES := $(filter kernels/ops/%,$(LIBRARY_SOURCES))
LIBRARY_SOURCES += $(BUILD)/generated/operator_table.c
GENERATED_HEADERS += $(BUILD)/generated/built_families.h $(BUILD)/generated/built_windows.h
override SELECTION := $(BUILD)/generated/selection

ifeq ($(strip $(OPS_FROM) $(OPS)),)
$(SELECTION): always
	@$(call update_from,echo 'families ~0ULL'; echo 'function all'; printf '%s\n' lone halves compact state \
	        $(filter-out $(WITHOUT),tflite); \
	    printf 'windows %s\n' convs groups pools wide winograd; \
	    sed -n 's/^PRT_OPERATOR.\([a-z]*\). \([A-Za-z0-9]*\).*/operator \2 \1/p' $(OPERATOR_SOURCES))
else
# Such a build is meant to be small, so only the fast kernels are optimised for speed.
$(call objects_of,$(filter-out kernels/simd/micro/%,$(LIBRARY_SOURCES))): OBJECT_CFLAGS += -Os
override LINK += $(if $(filter linux,$(TARGET_SYSTEM)),-z noseparate-code)

# Only a whole library, built for this machine, can tell what a model needs once it is rewritten.
HOST_CC ?= cc
$(SELECTION): always
	@$(MAKE) -s SIMD_SETS= BUILD=$(BUILD)/host CC='$(HOST_CC)' AR=ar CFLAGS=-O0 CPPFLAGS= LDFLAGS= SANITIZE= OPS_FROM= OPS= \
	    XNNPACK=0 OPENCL=0 THREADS=0 $(BUILD)/host/bin/select_operators
	@$(call update_from,$(BUILD)/host/bin/select_operators $(OPS) -- $(OPS_FROM))
endif

$(BUILD)/generated/built_families.h: $(SELECTION) kernels/ops/module.mk
	@awk '$$1 == "families" { print "#define PRT_BUILT_FAMILIES", $$2 } \
	    $$1 == "function" && !seen[$$2]++ { test = test " || " ($$2 == "all" ? 1 : "(function) == " $$2) } \
	    $$1 == "operator" && $$2 == "Slice" { needs["frames"] = 1 } \
	    NF == 1 { needs[$$1] = 1 } \
	    END { print "#define PRT_BUILDS_TFLITE", needs["tflite"] + 0; \
	          print "#define PRT_BUILDS_FUNCTION(function) (0" test ")"; \
	          print "#define PRT_BUILDS_LONE_ELEMENTWISE", needs["lone"] + 0; \
	          print "#define PRT_BUILDS_FRAMES", needs["frames"] + 0; \
	          print "#define PRT_BUILDS_STATE", needs["state"] + 0; \
	          print "#define PRT_BUILDS_HALVES", needs["halves"] + 0; \
	          print "#define PRT_BUILDS_COMPACT_WEIGHTS", needs["compact"] + 0 }' $< > $@

$(BUILD)/generated/built_windows.h: $(SELECTION) kernels/ops/module.mk
	@awk '$$1 == "windows" { needs[$$2] = 1 } \
	    END { print "#define PRT_BUILDS_PLANE_CONVS", needs["convs"] + 0; \
	          print "#define PRT_BUILDS_SMALL_GROUPS", needs["groups"] + 0; \
	          print "#define PRT_BUILDS_WIDE_DEPTHWISE", needs["wide"] + 0; \
	          print "#define PRT_BUILDS_WINOGRAD", needs["winograd"] + 0; \
	          print "#define PRT_BUILDS_PLANE_POOLS", needs["pools"] + 0 }' $< > $@

$(BUILD)/generated/operator_table.c: $(SELECTION)
	@grep ^operator $< | LC_ALL=C sort -u | awk ' \
	    BEGIN { print "#include \"kernels/ops/registry.h\"" } \
	    { name = "prt_operator_" $$3 "_" $$2; print "extern const prt_operator " name ";"; table = table "&" name ",\n" } \
	    END { print "const prt_operator *const prt_operators[] = {\n" table "NULL};"; \
	          print "const size_t prt_operator_count = " NR ";" }' > $@

# The table of letter case is committed, so that a build needs neither Python nor Unicode's data files.
CASE_RUNS := kernels/ops/strings/case_runs.inc
MAKE_CASE_RUNS := kernels/ops/strings/make_case_runs.py

.PHONY: unicode-table check-unicode-table
unicode-table: ## write the table of letter case again, from Python's Unicode database
	$(PYTHON) $(MAKE_CASE_RUNS) > $(CASE_RUNS)

# A later Unicode that has the same letters differs only in the first line.
lint: check-unicode-table
check-unicode-table:
	@$(PYTHON) $(MAKE_CASE_RUNS) | diff -u -I 'from Unicode' $(CASE_RUNS) - || \
	    { echo '$(CASE_RUNS) is out of date: run make unicode-table' >&2; exit 1; }
