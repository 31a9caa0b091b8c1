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
# the files with code for Arm once more for Arm. That takes the headers in libc6-dev-arm64-cross.
TIDY_FILES = $(filter %.c,$(FILES))
TIDY_MICRO_KERNELS = $(filter $(SIMD_SOURCES),$(TIDY_FILES))
TIDY_FOR_ARM = $(sort $(TIDY_MICRO_KERNELS) $(shell grep -l '__aarch64__\|__x86_64__' /dev/null $(TIDY_FILES)))

tidy: $(TIDY_FILES:%=tidy/%) $(TIDY_FOR_ARM:%=tidy-neon/%) \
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

check-layers:
	@.ci/check-layers

lint-shell:
	@shellcheck $$(grep -rIlE '^#!.*[/ ](ba)?sh$$' .ci $(LINTED_FOLDERS))
