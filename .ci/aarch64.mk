# Cross-building for 64-bit Arm, and testing that under qemu.

SYSROOT ?= $(BUILD)/aarch64/sysroot
SYSROOT_PACKAGES := libc6-dev libstdc++6 libprotobuf-c-dev libcpuinfo-dev libpthreadpool-dev libxnnpack-dev \
                    opencl-c-headers libminizip-dev zlib1g-dev libcriterion-dev
FOR_AARCH64 = BUILD=$(BUILD)/aarch64 CC='aarch64-linux-gnu-gcc --sysroot=$(abspath $(SYSROOT))' \
              AR=aarch64-linux-gnu-ar STRIP=aarch64-linux-gnu-strip
GOALS ?= all

$(BUILD)/aarch64/sysroot:
	.ci/make-sysroot arm64 $@.partial $(SYSROOT_PACKAGES)
	mv $@.partial $@

.PHONY: aarch64 test-aarch64
aarch64: | $(SYSROOT) ## cross-build GOALS (default: all) under build/aarch64, installing the compiler if it is missing
	@.ci/install-packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross protobuf-c-compiler
	@$(MAKE) $(IN_PARALLEL) $(FOR_AARCH64) $(GOALS)

# The emulator has no OpenCL driver and cannot start the tools from a test. It takes half a second to start each test,
# so SAMPLE=1 keeps the suites whose subject differs between processors, and leaves the rest to the cases.
ARM_TESTS := !(cli_*|gpu_*|opencl_*)
ARM_SAMPLE := @(simd_*|xnnpack|routing|random_graphs|edge_cases|long_sums|exact_zeros|rounding|subnormals|threads|os|cast|integer|quantize|onnx_tensors)/*

# On Arm, XNNPACK takes what it covers unless PLUMBRT_ISA is set, so the golden cases run both ways.
test-aarch64: export QEMU_LD_PREFIX = $(abspath $(SYSROOT))
test-aarch64: export PLUMBRT_TEST_PARTIAL_BUILD = 1
test-aarch64: EMULATED = $(MAKE) --no-print-directory -j1 $(FOR_AARCH64) RUN_UNDER=qemu-aarch64
test-aarch64: model-kinds ## cross-build, and run the tests and golden cases under qemu-user (SAMPLE=1)
	@.ci/install-packages qemu-user
	@$(MAKE) --no-print-directory aarch64 GOALS=test-programs
	@PLUMBRT_ISA=neon PLUMBRT_TEST_EMULATOR=$$(command -v qemu-aarch64) \
	    $(EMULATED) test-units FILTER='$(or $(FILTER),$(if $(SAMPLE),$(ARM_SAMPLE),$(ARM_TESTS)))'
	@PLUMBRT_ISA=neon $(EMULATED) test-cases CASE_BACKENDS='ref cpu xnnpack'
	@$(EMULATED) test-cases test-onnx-data CASE_BACKENDS=cpu
	@$(MAKE) $(IN_PARALLEL) $(FOR_AARCH64) RUN_UNDER=qemu-aarch64 MODEL_KINDS=$(MODEL_KINDS) \
	    route-with-and-without-xnnpack
