# One Criterion program holds every test. The fuzzers are programs of their own.

TEST_SOURCES := $(filter-out tests/races/% tests/fuzz/programs/%,$(call sources_in,tests))
TEST_PROGRAM := $(BUILD)/bin/rttest

# CRITERION=0 puts a small runner in its place.
ifneq ($(call is_left_out,CRITERION),)
$(BUILD)/obj/tests/%.o: OBJECT_CFLAGS += -Itests/support/runner
else
TEST_SOURCES := $(filter-out tests/support/runner/%,$(TEST_SOURCES))
CRITERION_LIBS := -lcriterion
$(call objects_of,$(TEST_SOURCES)): | $(BUILD)/criterion.checked
endif

# Nothing refers to the sections in which Criterion finds the tests.
$(TEST_PROGRAM): $(call objects_of,$(TEST_SOURCES)) $(BENCH_LIBRARY) $(STATIC_LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -Wl,--no-gc-sections -o $@ $^ $(CRITERION_LIBS) $(BENCH_LIBS) $(LIBRARY_LIBS)

$(BUILD)/criterion.checked: $(SETTINGS)
	@$(call check_dependencies,-lcriterion) && touch $@

# The tests are compiled again when the runner changes.
$(call objects_of,$(TEST_SOURCES)): $(BUILD)/runner
$(BUILD)/runner: always
	@$(call update_from,echo $(CRITERION_LIBS))

# Tests gain nothing from optimisation, and Criterion's macros are slow to optimise.
$(BUILD)/obj/tests/%.o: OBJECT_CFLAGS += -O0 -DBUILD_DIRECTORY='"$(BUILD)"'
tidy/tests/% tidy-neon/tests/% tidy-armv7/tests/%: OBJECT_CFLAGS += -DPRT_ASSERTIONS -DBUILD_DIRECTORY='"$(BUILD)"'

CASE_BACKENDS ?= ref cpu $(if $(filter 1,$(XNNPACK)),xnnpack) $(if $(filter 1,$(OPENCL)),gpu)
RUN_ON_DEVICE := tests/backends/opencl/scripts/run-cases

.PHONY: test check test-programs tested-tools test-units test-cases
test: $(if $(wildcard .ci/packages.mk),packages) ## install what is missing, and then `make check`
	@$(MAKE) --no-print-directory check

check: ## build, and run the Criterion suite and the golden cases; installs nothing
ifeq ($(XNNPACK) $(OPENCL),1 1)
	@$(MAKE) $(IN_PARALLEL) test-programs
	@$(MAKE) --no-print-directory test-units
else
	@echo 'The Criterion suite is left out, because it needs XNNPACK and OpenCL.'
	@$(MAKE) $(IN_PARALLEL) tested-tools
endif
	@$(MAKE) --no-print-directory test-cases
	@$(MAKE) --no-print-directory test-onnx-data

ifeq ($(TESTED),$(BUILD))
tested-tools: $(TOOL_PROGRAMS)
test-programs: all $(TEST_PROGRAM)
else
tested-tools:
	@$(MAKE) $(IN_PARALLEL) BUILD=$(TESTED) ASSERTIONS=1 $@
test-programs: tested-tools
	@$(MAKE) $(IN_PARALLEL) BUILD=$(TESTED) ASSERTIONS=1 $@
$(TOOLS:%=$(TESTED)/bin/%): tested-tools ;
$(TESTED)/bin/rttest: test-programs ;
endif

# Without abort_on_error, Criterion passes a test that leaks. The leak checker guesses the bounds of the thread-local
# storage of loaded drivers, and now and then crashes on a wrong guess, unless it leaves that storage alone.
# libOpenCL loads every installed driver unless told which, and Mesa's leak or stop ASan just by being loaded.
SANITIZER_SETTINGS := ASAN_OPTIONS=abort_on_error=1:allocator_may_return_null=1:intercept_tls_get_addr=0 \
                      UBSAN_OPTIONS=print_stacktrace=1 OCL_ICD_VENDORS=pocl.icd \
                      LSAN_OPTIONS=suppressions=$(CURDIR)/tests/support/driver_leaks.txt:print_suppressions=0
TEST_SETTINGS = $(if $(SANITIZE),$(SANITIZER_SETTINGS))

# Runs the tests in the command $(1), and keeps the OpenCL programs that they build, for `make lint-opencl`.
SAVED_PROGRAMS := $(TESTED)/tested-programs
saving_programs = rm -rf $(SAVED_PROGRAMS) && mkdir $(SAVED_PROGRAMS) && \
    $(TEST_SETTINGS) PLUMBRT_TEST_PROGRAMS=$(abspath $(SAVED_PROGRAMS)) $(1) && touch $(SAVED_PROGRAMS)/complete

# RUN_UNDER names an emulator for a cross-build's programs.
test-units: $(TESTED)/bin/rttest
	@$(if $(FILTER),$(TEST_SETTINGS) $(RUN_UNDER) $< --filter '$(FILTER)',$(call saving_programs,$(RUN_UNDER) $<))

override RTCONFORM = $(RUN_UNDER) $(TESTED)/bin/rtconform --jobs=$(CORE_COUNT)
golden_cases_on = $(if $(filter gpu,$(1)),$(RUN_ON_DEVICE) tests/needs-cpu/golden.txt /dev/null tests/cases $(RTCONFORM), \
                       $(RTCONFORM) tests/cases --backend=$(1))

test-cases: $(TESTED)/bin/rtconform
	@$(foreach backend,$(CASE_BACKENDS),printf 'Golden cases on $(backend): ' && \
	    $(TEST_SETTINGS) $(call golden_cases_on,$(backend)) &&) true
