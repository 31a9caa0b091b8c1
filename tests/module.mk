# One Criterion program holds every test. The fuzzers are programs of their own.

TEST_SOURCES := $(filter-out tests/races/% tests/fuzz/programs/%,$(call sources_in,tests))
TEST_PROGRAM := $(BUILD)/bin/rttest

# Nothing refers to the sections in which Criterion finds the tests.
$(TEST_PROGRAM): $(call objects_of,$(TEST_SOURCES)) $(BENCH_LIBRARY) $(STATIC_LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -Wl,--no-gc-sections -o $@ $^ -lcriterion $(BENCH_LIBS) $(LIBRARY_LIBS)

$(call objects_of,$(TEST_SOURCES)): | $(BUILD)/criterion.checked
$(BUILD)/criterion.checked: $(SETTINGS)
	@$(call check_dependencies,-lcriterion) && touch $@

# Tests gain nothing from optimisation, and Criterion's macros are slow to optimise.
$(BUILD)/obj/tests/%.o: EXTRA_CFLAGS += -O0 -DBUILD_DIRECTORY='"$(BUILD)"'
tidy/tests/%: EXTRA_CFLAGS += -DBUILD_DIRECTORY='"$(BUILD)"'

CASE_BACKENDS ?= ref cpu xnnpack gpu

.PHONY: test check test-programs tested-tools test-units test-cases
test: packages ## install what is missing, and then `make check`
	@$(MAKE) --no-print-directory check

check: ## build, and run the Criterion suite and the golden cases; installs nothing
	@$(MAKE) $(IN_PARALLEL) test-programs
	@$(MAKE) --no-print-directory -j1 test-units test-cases test-onnx-data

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

# RUN_UNDER names an emulator for a cross-build's programs.
test-units: $(TESTED)/bin/rttest
	@$(if $(SANITIZE),$(SANITIZER_SETTINGS)) $(RUN_UNDER) $< $(if $(FILTER),--filter '$(FILTER)')

test-cases: $(TESTED)/bin/rtconform
	@for backend in $(CASE_BACKENDS); do printf 'Golden cases on %s: ' $$backend; \
	    $(if $(SANITIZE),$(SANITIZER_SETTINGS)) $(RUN_UNDER) $< tests/cases --backend=$$backend \
	        --jobs=$(shell nproc) || exit; done
