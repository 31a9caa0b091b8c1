# ONNX's own suites, and the list of operators in the manual.

EXPECTED_FAILURES := tests/expected-failures.txt
ONNX_TEST_DATA ?= /usr/share/libonnx-testdata/data
ONNX_SUITE ?= $(BUILD)/onnx-suite
CONFORMANCE_BACKENDS ?= ref cpu gpu
GPU_SAMPLE ?= 100
SUITE_FOLDERS := node simple
TEST_DATA_FOLDERS := $(SUITE_FOLDERS) pytorch-converted pytorch-operator

# The 4-bit cases tell ONNX 1.17's data from 1.12's.
ifneq ($(wildcard $(ONNX_TEST_DATA)/node/test_cast_FLOAT_to_INT4),)
EXPECTED_FAILURES := $(BUILD)/expected-failures.txt
$(EXPECTED_FAILURES): tests/expected-failures.txt tests/expected-failures-1.17.txt
	@{ grep -v '^data/' $<; cat $(lastword $^); } > $@
endif

# ref is held to each suite's own tolerance. The other backends sum in float32, and get an absolute one of 1e-5.
$(BUILD)/expected-failures-loose.txt: $(EXPECTED_FAILURES)
	@grep -v '\[strict\]' $< > $@

LOOSE_FAILURES := $(BUILD)/expected-failures-loose.txt
CONFORM_NEEDS := $(TESTED)/bin/rtconform $(LOOSE_FAILURES)

# Each is the command that runs the cases in the folders $(1) on a backend. A device compiles programs for nearly every
# case, which is why gpu gets a sample.
suite_on_ref = $(RTCONFORM) $(1) --backend=ref --expected-failures=$(EXPECTED_FAILURES)
suite_on_cpu = $(RTCONFORM) $(1) --backend=cpu --expected-failures=$(LOOSE_FAILURES) --atol=1e-5
suite_on_xnnpack = $(RTCONFORM) $(1) --backend=xnnpack --expected-failures=$(LOOSE_FAILURES) --atol=1e-5
suite_on_gpu = $(RUN_ON_DEVICE) tests/needs-cpu/onnx-suite.txt $(LOOSE_FAILURES) '$(strip $(1))' $(RTCONFORM) --atol=1e-5 \
               $(GPU_SAMPLE:%=--sample=%)

# Runs the suite named $(1) on the backend $(2), from the folders $(3). A run that passes prints one line.
conform = printf '%s on %s: ' '$(1)' $(2) && \
    if report=$$($(TEST_SETTINGS) $(or $(call suite_on_$(2),$(3)),$(error There is no backend $(2))) --threads=1); \
    then echo "$$report" | sed -n '$$s/ failed$$/ listed as out of reach/p'; else echo "$$report"; false; fi

.PHONY: test-onnx-data conformance conformance-full
test-onnx-data: $(CONFORM_NEEDS) ## run Debian's libonnx-testdata on ref and cpu
	@$(call conform,libonnx-testdata,ref,$(addprefix $(ONNX_TEST_DATA)/,$(TEST_DATA_FOLDERS)))
	@$(call conform,libonnx-testdata,cpu,$(addprefix $(ONNX_TEST_DATA)/,$(TEST_DATA_FOLDERS)))

# The tolerance is the one that the cases get in fp16 on gpu. rtcheck can tell a near-tie from a fault.
HALF_NEAR_TIES := tests/near-ties-cpu-half.txt
.PHONY: test-cases-half
test-cases-half: $(TESTED)/bin/rtconform $(TESTED)/bin/rtcheck ## the golden cases in fp16, on an Arm CPU with half arithmetic
	@printf 'Golden cases on cpu in fp16: ' && \
	    $(RTCONFORM) tests/cases --precision=fp16 --rtol=2e-2 --atol=2e-2 --expected-failures=$(HALF_NEAR_TIES)
	@for case in $$(awk '/^tests/ { print $$1 }' $(HALF_NEAR_TIES)); do \
	    report=$$($(RUN_UNDER) $(TESTED)/bin/rtcheck $$case/model.* --precision=fp16 --inputs=$$case/test_data_set_0 \
	        --golden=$$case/test_data_set_0) || { echo "$$case: $$report"; exit 1; }; done

# The sample on gpu leaves out the light models.
suite_cases = $(if $(and $(filter gpu,$(1)),$(GPU_SAMPLE)),$(addprefix $(ONNX_SUITE)/,$(SUITE_FOLDERS)),$(ONNX_SUITE))

conformance: $(CONFORM_NEEDS) $(ONNX_SUITE)/complete ## run ONNX 1.24's suite on ref and cpu, and a sample on gpu
	@$(foreach backend,$(CONFORMANCE_BACKENDS),$(call conform,ONNX 1.24,$(backend),$(call suite_cases,$(backend))) &&) true

conformance-full: ## run all of ONNX 1.24's suite on ref, cpu and gpu
	@$(MAKE) --no-print-directory conformance GPU_SAMPLE=

$(BUILD)/bin/list_operators: $(BUILD)/obj/bench/registry/list_operators.o $(BUILD)/obj/bench/registry/lowerings.o \
    $(BENCH_LIBRARY) $(STATIC_LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(BENCH_LIBS) $(LIBRARY_LIBS)

$(BUILD)/operators.md: $(BUILD)/bin/list_operators docs/operators.md
	@{ sed '/^<!-- .*make operators-doc/q' docs/operators.md && $(RUN_UNDER) $<; } > $@

.PHONY: operators-doc check-operators-doc
operators-doc: $(BUILD)/operators.md ## rewrite the tables in docs/operators.md from the registry
	@cmp -s $< docs/operators.md || cp $< docs/operators.md

check-operators-doc: $(BUILD)/operators.md
	@diff -u docs/operators.md $< || { echo 'docs/operators.md is out of date: run make operators-doc' >&2; exit 1; }
