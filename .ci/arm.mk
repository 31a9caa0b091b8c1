# Cross-building for Debian's two kinds of Arm, and testing that under qemu.

SYSROOT_PACKAGES := libc6-dev libstdc++6 libprotobuf-c-dev libcpuinfo-dev libpthreadpool-dev libxnnpack-dev \
                    opencl-c-headers libminizip-dev zlib1g-dev
GOALS ?= all

# For each: Debian's name, the compiler's prefix, the emulator, and the processors that it stands in for. Of those, a
# Cortex-A76 adds the dot product and half arithmetic, and `max` i8mm. A Cortex-R5F has no NEON.
aarch64_DEBIAN := arm64
aarch64_TRIPLE := aarch64-linux-gnu
aarch64_QEMU := qemu-aarch64
aarch64_CPUS := cortex-a53 cortex-a76 max
armhf_DEBIAN := armhf
armhf_TRIPLE := arm-linux-gnueabihf
armhf_QEMU := qemu-arm
armhf_CPUS := cortex-a7 cortex-r5f

sysroot_of = $(or $(SYSROOT),$(BUILD)/$(1)/sysroot)
options_for = BUILD=$(BUILD)/$(1) CC='$($(1)_TRIPLE)-gcc --sysroot=$(abspath $(call sysroot_of,$(1)))' \
              AR=$($(1)_TRIPLE)-ar STRIP=$($(1)_TRIPLE)-strip CRITERION=0

$(BUILD)/aarch64/sysroot $(BUILD)/armhf/sysroot: $(BUILD)/%/sysroot:
	.ci/make-sysroot $($*_DEBIAN) $@.partial $(SYSROOT_PACKAGES)
	mv $@.partial $@

.PHONY: aarch64 armhf test-aarch64 test-armhf test-emulated
aarch64: | $(call sysroot_of,aarch64) ## cross-build GOALS (default: all) under build/aarch64, installing the compiler if it is missing
armhf: | $(call sysroot_of,armhf) ## the same for ARMv7 with hardware floats, under build/armhf
aarch64 armhf:
	@.ci/install-packages gcc-$($@_TRIPLE) libc6-dev-$($@_DEBIAN)-cross protobuf-c-compiler
	@$(MAKE) $(IN_PARALLEL) $(call options_for,$@) ZOO=$(ZOO) $(GOALS)

test-aarch64: ## cross-build, and run the tests and golden cases under qemu-user as three processors (SAMPLE=1, CPUS=)
test-armhf: ## the same as ARMv7, with and without NEON
test-aarch64 test-armhf: export QEMU_LD_PREFIX = $(abspath $(call sysroot_of,$*))
test-aarch64 test-armhf: export PLUMBRT_TEST_PARTIAL_BUILD = 1
test-aarch64 test-armhf: EMULATED = $(call options_for,$*) RUN_UNDER=$($*_QEMU)
test-aarch64 test-armhf: test-%: model-kinds
	@.ci/install-packages qemu-user
	@$(MAKE) --no-print-directory $* GOALS=test-programs
	@for cpu in $(or $(CPUS),$($*_CPUS)); do echo "== $* as $$cpu" && \
	    QEMU_CPU=$$cpu $(MAKE) --no-print-directory -j1 $(EMULATED) test-emulated || exit; done
	@QEMU_CPU=$(firstword $(or $(CPUS),$($*_CPUS))) $(MAKE) $(IN_PARALLEL) $(EMULATED) MODEL_KINDS=$(MODEL_KINDS) \
	    route-with-and-without-xnnpack

# The emulator has no OpenCL driver and cannot start the tools from a test. SAMPLE=1 keeps the suites whose subject
# differs between processors. Those whose subject differs only between architectures run on one processor of each.
ARM_TESTS := !(cli_*|gpu_*|opencl_*)
FEATURE_SUITES := processor|simd_*|xnnpack|cpu_half*|routing
ARCHITECTURE_SUITES := big_cores|random_graphs|edge_cases|large_counts|long_sums|exact_zeros|rounding|subnormals|threads|os|cast|integer|quantize|quantization|onnx_tensors
IS_THOROUGH = $(if $(SAMPLE),$(filter cortex-a53 cortex-a7,$(QEMU_CPU)),yes)
ARM_SAMPLE = @($(if $(filter cortex-r5f,$(QEMU_CPU)),processor,$(FEATURE_SUITES))$(if $(IS_THOROUGH),|$(ARCHITECTURE_SUITES)))/*

# With PLUMBRT_ISA set, simd takes every step that it can, as the unit tests expect. The cases take the default routes.
# qemu 7 has no Cortex-A55, which has a Cortex-A76's features and is in order.
test-emulated:
	@PLUMBRT_ISA=neon $(MAKE) --no-print-directory test-units FILTER='$(or $(FILTER),$(if $(SAMPLE),$(ARM_SAMPLE),$(ARM_TESTS)))'
	@$(MAKE) --no-print-directory test-cases CASE_BACKENDS='$(if $(IS_THOROUGH),ref) cpu xnnpack'
	@$(if $(IS_THOROUGH),$(MAKE) --no-print-directory test-onnx-data CASE_BACKENDS=cpu)
	@tests/kernels/simd/check-arm-kernels $(RUN_UNDER) $(TESTED)/bin/rtconform
	@[ "$$QEMU_CPU" != cortex-a76 ] || $(MAKE) --no-print-directory test-cases-half
	@[ "$$QEMU_CPU" != cortex-a76 ] || PLUMBRT_CORE=in-order $(MAKE) --no-print-directory test-cases CASE_BACKENDS=cpu
