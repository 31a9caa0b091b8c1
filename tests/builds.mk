# Tests that need a build of their own, or the installed library.

# A recipe that calls this begins with +, to share the jobs.
override REBUILD = $(MAKE) -s $(IN_PARALLEL) BUILD=$(BUILD)/$(1)
override SERIALLY = $(MAKE) --no-print-directory -j1 BUILD=$(BUILD)/$(1)

# Fails if the stripped copy of a library is larger than a number of bytes.
check_size = $(STRIP) -o $(1).stripped $(1) && bytes=$$(stat -c %s $(1).stripped) && \
             echo "$(1) is $$bytes bytes stripped (at most $(2))" && [ $$bytes -le $(2) ]

# The sanitizers cannot see into OpenCL kernels, and the golden cases launch each kind. So a sample omits their own suites.
SANITIZER_SAMPLE := !(opencl_@(attention|movement|arithmetic|selection|products|integer|division))/*

.PHONY: test-sanitizers test-clang test-install test-small test-small-tflite coverage
test-sanitizers: ## `make test` under ASan and UBSan, with PoCL as the only OpenCL driver (SAMPLE=1)
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/asan SANITIZE=address,undefined CFLAGS='-O1 -g1' \
	    $(if $(SAMPLE),FILTER='$(SANITIZER_SAMPLE)') test

test-clang: ## build with clang, and run the golden cases
	+@$(call REBUILD,clang) CC=clang ASSERTIONS=1 all
	@$(call SERIALLY,clang) CC=clang ASSERTIONS=1 test-cases CASE_BACKENDS='ref cpu xnnpack'

test-install: all check-symbols ## install into a temporary folder, use it from there, and check the library's size
	@tests/package/check-install '$(MAKE)' $(BUILD)
	@$(call check_size,$(SHARED_LIBRARY),2100000)

SMALL_CASE ?= tests/cases/examples/detector
SMALL_OPTIONS := XNNPACK=0 OPENCL=0 THREADS=0 ASSERTIONS=0
test-small: ## build for one model, without XNNPACK, OpenCL or threads, and run it (SMALL_CASE=, SMALL_BYTES=)
	+@$(call REBUILD,small) $(SMALL_OPTIONS) OPS_FROM=$(wildcard $(SMALL_CASE)/model.*) all
	$(BUILD)/small/bin/rtconform $(SMALL_CASE)
	@$(call check_size,$(BUILD)/small/lib/libplumbrt.so,$(or $(SMALL_BYTES),450000))

SMALL_TFLITE_CASES := $(addprefix tests/cases/tflite/,classifier_dynamic keras_lstm_int8 detection_regular_uint8)
test-small-tflite: test-small ## check that a small build has the .tflite reader only if one of its models needs it
	$(BUILD)/small/bin/rtbench $(firstword $(SMALL_TFLITE_CASES))/model.tflite 2>&1 | grep -q 'this build'
	+@$(call REBUILD,small) $(SMALL_OPTIONS) OPS_FROM='$(SMALL_TFLITE_CASES:=/model.tflite)' all
	$(BUILD)/small/bin/rtconform $(SMALL_TFLITE_CASES)

coverage: COUNTED := ASSERTIONS=0 CFLAGS='-O1 --coverage' LDFLAGS=--coverage
coverage: ## the share of the library's lines that `make test` runs; fails under 90%
	@.ci/install-packages gcovr
	+@$(call REBUILD,coverage) $(COUNTED) test-programs
	@find $(BUILD)/coverage -name '*.gcda' -delete
	@$(call SERIALLY,coverage) $(COUNTED) test-units test-cases test-onnx-data
	gcovr --filter '(runtime|kernels|backends|loader)/' --gcov-ignore-parse-errors --fail-under-line 90 \
	    --print-summary --output $(BUILD)/coverage/lines.txt $(BUILD)/coverage/obj
