# Fuzzing, and damaged models through rtbench. The Criterion tests beside this file replay the findings.

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 900
FUZZ_TARGETS ?= structure model tflite readers
# Small graphs only: a whole network on the reference kernels takes many seconds even when undamaged.
FUZZ_SUITES := $(BUILD)/onnx-suite /usr/share/libonnx-testdata/data
FUZZ_CASES ?= tests/cases $(wildcard $(foreach part,node simple pytorch-*,$(addsuffix /$(part),$(FUZZ_SUITES))))
DAMAGED_MODELS ?= 10000

FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_HELPERS := $(call objects_of,$(filter-out %_test.c,$(wildcard tests/fuzz/*.c)))
FUZZ_PROGRAMS := $(patsubst tests/fuzz/programs/%.c,$(BUILD)/bin/%,$(wildcard tests/fuzz/programs/*.c))

$(FUZZ_PROGRAMS): $(BUILD)/bin/%: $(BUILD)/obj/tests/fuzz/programs/%.o $(FUZZ_HELPERS) $(BENCH_LIBRARY) $(STATIC_LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $(if $(filter fuzz_%,$*),-fsanitize=fuzzer) -o $@ $^ $(BENCH_LIBS) $(LIBRARY_LIBS)

# Coverage of the harness would only mislead the fuzzer.
ifneq ($(findstring fuzzer,$(SANITIZE)),)
$(BUILD)/obj/tests/fuzz/%.o: OBJECT_CFLAGS += -fno-sanitize=fuzzer-no-link -O1
endif

.PHONY: fuzz fuzz-programs fuzz-damaged
fuzz-programs: $(BUILD)/bin/make_seeds
	@command -v $(lastword $(FUZZ_CC)) > /dev/null || \
	    { echo "Fuzzing needs clang and libFuzzer: install clang and libclang-rt-dev." >&2; exit 1; }
	$(MAKE) BUILD=$(FUZZ_BUILD) CC="$(FUZZ_CC)" CFLAGS="-O1 -gline-tables-only" \
	    SANITIZE=fuzzer-no-link,address,undefined $(addprefix $(FUZZ_BUILD)/bin/fuzz_,$(FUZZ_TARGETS))
	$(BUILD)/bin/make_seeds $(addprefix $(FUZZ_BUILD)/corpus/,models tflite readers) $(FUZZ_CASES)

fuzz: fuzz-programs ## run each fuzzer for FUZZ_SECONDS; a finding is left in build/fuzz/findings
	@mkdir -p $(FUZZ_BUILD)/findings
	for target in $(FUZZ_TARGETS); do \
	    corpus=$$(case $$target in (tflite | readers) echo $$target ;; (*) echo models ;; esac); \
	    $(FUZZ_BUILD)/bin/fuzz_$$target -max_total_time=$(FUZZ_SECONDS) -max_len=32768 -timeout=30 -verbosity=0 \
	        -print_final_stats=1 -artifact_prefix=$(FUZZ_BUILD)/findings/$$target- $(FUZZ_BUILD)/corpus/$$corpus || \
	        exit 1; \
	done

fuzz-damaged: $(BUILD)/bin/damage_models $(TESTED)/bin/rtbench ## run truncated and bit-flipped models through rtbench
	$< $(TESTED)/bin/rtbench $(DAMAGED_MODELS) $(FUZZ_BUILD)/damaged $(FUZZ_CASES)
