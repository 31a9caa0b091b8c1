# The programs that run under ThreadSanitizer.

RACE_PROGRAMS := $(patsubst tests/races/%.c,%,$(wildcard tests/races/*_test.c))

$(RACE_PROGRAMS:%=$(BUILD)/bin/%): $(BUILD)/bin/%: $(BUILD)/obj/tests/races/%.o $(BUILD)/obj/tests/races/case_run.o \
                                                   $(BENCH_LIBRARY) $(STATIC_LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $(WRAPPED_FUNCTIONS) -o $@ $^ $(BENCH_LIBS) $(LIBRARY_LIBS)

$(BUILD)/bin/kernels_test: WRAPPED_FUNCTIONS := -Wl,--wrap=prt_pthreadpool_create,--wrap=prt_worker_pool_for

# These programs hold a case without its own tolerance to float32's, which a file that computes in half is not meant to meet.
RACED_CASES := $(filter-out %/right_fp16_file/,$(dir $(wildcard tests/cases/*/*/model.onnx)))

# Newer kernels scatter mappings more widely than TSan allows, so that is turned off wherever it may be.
UNDER_TSAN = TSAN_OPTIONS=halt_on_error=1 $$(setarch -R true 2> /dev/null && echo setarch -R) $(BUILD)/tsan/bin

# The portable kernels are the ones to watch, because TSan does not see the others' masked loads and stores.
.PHONY: test-threads race-programs race-contexts race-kernels-ref race-kernels-cpu race-cancel
race-programs: model-kinds
	+@$(call REBUILD,tsan) SANITIZE=thread CFLAGS='-O0 -g1' OPENCL=0 SIMD_SETS=portable \
	    $(RACE_PROGRAMS:%=$(BUILD)/tsan/bin/%)

race-contexts: race-programs
	@$(UNDER_TSAN)/contexts_test $(RACED_CASES)

race-kernels-ref race-kernels-cpu: race-kernels-%: race-programs
	@$(UNDER_TSAN)/kernels_test $* $(MODEL_KINDS)/*

race-cancel: race-programs
	@$(UNDER_TSAN)/cancel_test tests/cases/examples/detector $(MODEL_KINDS)/recurrent

test-threads: race-contexts race-kernels-ref race-kernels-cpu race-cancel
test-threads: ## under TSan: share a plan among contexts, split kernels among threads, and cancel runs
