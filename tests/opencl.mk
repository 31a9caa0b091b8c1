# The OpenCL tests on other implementations, and the kernels built for GPUs that are not here.
# FILTER narrows the tests, and SAMPLE=1 takes the fixed few that CI runs.

OPENCL_SCRIPTS := tests/backends/opencl/scripts
OPENCL_CHECK_PACKAGES := oclgrind mesa-opencl-icd libclc-15 clang-15

KERNEL_TESTS := opencl_@(attention|movement|arithmetic|selection|products|integer|division|rounds|slices)/*
KERNEL_SAMPLE := opencl_*/@(gathers|scatters_*|suppression|softmax_*|a_residual_block|staged_*|matrices|elementwise)
CHOSEN_TESTS = '$(or $(FILTER),$(if $(SAMPLE),$(KERNEL_SAMPLE),$(KERNEL_TESTS)))'
CHOSEN_VARIANTS = $(if $(ALL_VARIANTS),PLUMBRT_TEST_ALL_VARIANTS=1)

.PHONY: opencl-packages test-oclgrind test-rusticl test-intel test-offline test-nvidia-compiler lint-opencl
opencl-packages: ## install Oclgrind, rusticl and the offline compiler
	@.ci/install-packages $(OPENCL_CHECK_PACKAGES)

test-oclgrind: $(TESTED)/bin/rttest ## check the OpenCL kernels for races and bad accesses, with a phone's limits
	@$(CHOSEN_VARIANTS) $(OPENCL_SCRIPTS)/run-on oclgrind $< --filter $(CHOSEN_TESTS)

test-rusticl: $(TESTED)/bin/rttest ## run the OpenCL kernels on Mesa's rusticl
	@.ci/install-packages mesa-opencl-icd
	@$(CHOSEN_VARIANTS) $(OPENCL_SCRIPTS)/run-on rusticl $< --filter $(CHOSEN_TESTS)

# Intel's runtime for CPUs has every optional feature. run-matrix explains the lists that narrow the whole.
INTEL_RUNTIME ?= $(BUILD)/venv/intel
ON_INTEL = INTEL_RUNTIME=$(INTEL_RUNTIME) $(OPENCL_SCRIPTS)/run-on intel
INTEL_SAMPLE := --filter=conv_same_upper_lower_odd_padding --filter=qdq_conv_dead_channel_zero_scale \
                --filter=layernorm_constant_large_rows

test-intel: $(addprefix $(TESTED)/bin/,rttest rtconform rtcheck) $(if $(filter $(BUILD)/%,$(INTEL_RUNTIME)),$(INTEL_RUNTIME)/installed) ## run every variant, with each optional feature on and off, on Intel's CPU runtime
ifdef SAMPLE
	@$(ON_INTEL) $< --filter '$(or $(FILTER),opencl_features/*)'
	@$(ON_INTEL) $(RTCONFORM) tests/cases $(INTEL_SAMPLE) --backend=gpu --variant=adreno --no-fallback
else
	@PARTS='$(PARTS)' VARIANTS='$(VARIANTS)' PRECISIONS='$(PRECISIONS)' DISABLED='$(DISABLED)' FILTER='$(FILTER)' \
	    $(ON_INTEL) $(OPENCL_SCRIPTS)/run-matrix $(TESTED) $(ZOO) $(or $(MODELS),$(notdir $(wildcard $(ZOO)/*)))
endif

# The tests are kept from the features that one of the compilers lacks.
OFFLINE_COMPILERS := $(or $(COMPILERS),$(if $(SAMPLE),nvidia amd,$(QUICK_COMPILERS)))
test-offline: KERNEL_TESTS := opencl_!(device|application|rounds)/*
test-offline: export PLUMBRT_OPENCL_DISABLE = images,sub-groups,dot-product
test-offline: $(TESTED)/bin/rttest $(call toolchains,$(OFFLINE_COMPILERS)) ## compile the kernel tests' programs for GPUs, and fail on a spill (COMPILERS=)
	@rm -rf $(BUILD)/programs && mkdir -p $(BUILD)/programs
	@$(CHOSEN_VARIANTS) PLUMBRT_TEST_PROGRAMS=$(BUILD)/programs $< --filter $(CHOSEN_TESTS)
	@PLUMBRT_TEST_PROGRAMS=$(BUILD)/programs $< --filter 'opencl_device/half_arithmetic*'
	@$(PYTHON) -B -m bench.gpu_report.offline $(BUILD)/programs $(call compiler_flags,$(OFFLINE_COMPILERS))

$(SAVED_PROGRAMS)/complete: $(TESTED)/bin/rttest
	@$(call saving_programs,$< --filter 'opencl_*/*')

NVIDIA_COMPILER ?= libnvidia-nvvm.so.4
test-nvidia-compiler: $(SAVED_PROGRAMS)/complete ## build the tests' programs with the compiler in NVIDIA's driver (NVIDIA_COMPILER=)
	@$(PYTHON) -B -m bench.gpu_report.nvidia_compiler $(NVIDIA_COMPILER) $(SAVED_PROGRAMS)

lint-opencl: $(SAVED_PROGRAMS)/complete
	@$(OPENCL_SCRIPTS)/check-warnings $(SAVED_PROGRAMS) $(filter %.cl,$(OPENCL_FILES))
