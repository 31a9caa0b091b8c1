# One Criterion program holds every test. The fuzzers are programs of their own.

TEST_SOURCES := $(filter-out tests/fuzz/programs/%,$(call sources_in,tests))
TEST_PROGRAM := $(BUILD)/bin/rttest

# Nothing refers to the sections in which Criterion finds the tests.
$(TEST_PROGRAM): $(call objects_of,$(TEST_SOURCES)) $(BENCH_LIBRARY) $(STATIC_LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -Wl,--no-gc-sections -o $@ $^ -lcriterion $(BENCH_LIBS) $(LIBRARY_LIBS)

# Tests gain nothing from optimisation, and Criterion's macros are slow to optimise.
$(BUILD)/obj/tests/%.o: EXTRA_CFLAGS += -O0 -DBUILD_DIRECTORY='"$(BUILD)"'
tidy/tests/%: EXTRA_CFLAGS += -DBUILD_DIRECTORY='"$(BUILD)"'
