# Formatting, static analysis and the order of the layers. FILES narrows `format` and `tidy`.

LINTED_FOLDERS := runtime kernels backends loader bench tests examples
FILES ?= $(sort $(shell find $(LINTED_FOLDERS) -name '*.[ch]' -o -name '*.cl'))

.PHONY: lint format check-format tidy check-layers lint-shell
lint: check-format tidy check-layers lint-opencl lint-shell lint-python ## check formatting, static analysis and include order

format: ## reformat the C and OpenCL C sources
	@clang-format -i $(FILES)

check-format:
	@clang-format --dry-run --Werror $(FILES)

# clang-tidy sees only the code that its flags select. So the micro-kernels are read once for each instruction set, and
# the files with code for another processor, system or option once more for that. That takes the headers in
# libc6-dev-arm64-cross and libc6-dev-armhf-cross, and zig's for macOS.
TIDY_FILES = $(filter-out $(MACOS_ONLY),$(filter %.c,$(FILES)))
MACOS_ONLY := runtime/base/os/macos.c
TIDY_MICRO_KERNELS = $(filter $(SIMD_SOURCES),$(TIDY_FILES))
files_naming = $(shell grep -lE '$(1)' /dev/null $(TIDY_FILES))
TIDY_FOR_ARM = $(sort $(TIDY_MICRO_KERNELS) $(call files_naming,__aarch64__|__x86_64__|PRT_HAS_LITTLE_CORES))
TIDY_FOR_ARMV7 = $(sort $(TIDY_MICRO_KERNELS) $(call files_naming,__arm__))
TIDY_FOR_MACOS = $(filter $(MACOS_ONLY),$(FILES)) $(call files_naming,__APPLE__)
TIDY_FOR_ANDROID = $(call files_naming,__ANDROID__|PRT_NO_CPUINFO)

tidy: $(TIDY_FILES:%=tidy/%) $(TIDY_FOR_ARM:%=tidy-neon/%) $(TIDY_FOR_ARMV7:%=tidy-armv7/%) \
      $(TIDY_FOR_MACOS:%=tidy-macos/%) $(TIDY_FOR_ANDROID:%=tidy-android/%) \
      $(foreach set,$(filter avx%,$(POSSIBLE_SETS)),$(TIDY_MICRO_KERNELS:%=tidy-$(set)/%))

# A run that passes only counts the warnings in the system's headers. Naming the settings makes a fault in them an error.
run_tidy = report=$$(clang-tidy --quiet --config-file=.clang-tidy $* -- -std=c11 $(PROJECT_CPPFLAGS) $(OBJECT_CFLAGS) $(1) 2>&1) || \
           { echo "$$report" >&2; false; }

tidy/%: | $(GENERATED_HEADERS)
	$(call announce,TIDY) $(call run_tidy)

tidy-avx2/%: | $(GENERATED_HEADERS)
	$(call announce,TIDY) $(call run_tidy,$(SIMD_FLAGS_avx2))

tidy-avx512/%: | $(GENERATED_HEADERS)
	$(call announce,TIDY) $(call run_tidy,$(SIMD_FLAGS_avx512))

tidy-neon/%: | $(GENERATED_HEADERS)
	$(call announce,TIDY) $(call run_tidy,--target=aarch64-linux-gnu $(SIMD_FLAGS_neon))

tidy-armv7/%: | $(GENERATED_HEADERS)
	$(call announce,TIDY) $(call run_tidy,--target=armv7a-linux-gnueabihf -mfpu=neon -DPRT_SIMD_NEON32)

tidy-android/%: | $(GENERATED_HEADERS)
	$(call announce,TIDY) $(call run_tidy,-D__ANDROID__ -DPRT_NO_CPUINFO)

tidy-macos/%: | $(GENERATED_HEADERS) $(BUILD)/venv/zig/installed
	$(call announce,TIDY) $(call run_tidy,--target=arm64-apple-macos13 $(MACOS_HEADERS))

check-layers:
	@.ci/check-layers

lint-shell:
	@shellcheck $$(grep -rIlE '^#!.*[/ ](ba)?sh$$' .ci $(LINTED_FOLDERS))
