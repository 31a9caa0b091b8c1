# Static counts of the OpenCL kernels, from the compilers of GPUs that are not here.

POSING_DRIVER := $(BUILD)/lib/libposing_driver.so

$(POSING_DRIVER): $(call objects_of,$(addprefix bench/gpu_report/,gpus.c posing_driver.c posing_queries.c))
	@mkdir -p $(@D)
	$(LINK) -shared -o $@ $^

# Several trees can share a zoo, the toolchains, and the listings that are kept beside those.
ZOO ?= $(BUILD)/zoo
GPU_TOOLS ?= $(BUILD)/gpu-tools
QUICK_COMPILERS := intel nvidia amd
COMPILERS ?=
PRECISIONS ?=
KERNELS ?=
PTXAS ?=

$(GPU_TOOLS)/intel:
	@.ci/make-sysroot amd64 $@.partial intel-opencl-icd
	@mv $@.partial $@

$(GPU_TOOLS)/mali:
	@.ci/install-packages debootstrap debian-archive-keyring fakeroot qemu-user gcc-aarch64-linux-gnu
	@bench/gpu_report/fetch-mesa $@.partial
	@mv $@.partial $@

$(GPU_TOOLS)/build_program: | $(GPU_TOOLS)/mali
	$(call announce,CC) aarch64-linux-gnu-gcc --sysroot=$(GPU_TOOLS)/mali -O1 -rdynamic \
	    bench/gpu_report/build_program.c -lOpenCL -o $@

.PHONY: clang-for-gpus
clang-for-gpus:
	@.ci/install-packages clang-15 libclc-15

toolchain_mali-g57 = $(GPU_TOOLS)/build_program
toolchain_mali-g52 = $(GPU_TOOLS)/build_program
toolchain_intel = $(GPU_TOOLS)/intel
toolchain_nvidia = clang-for-gpus $(if $(PTXAS),,$(BUILD)/venv/ptxas/installed)
toolchain_amd = clang-for-gpus

# What the compilers $(1) need, and the flags that choose them.
toolchains = $(foreach compiler,$(1),$(toolchain_$(compiler)))
compiler_flags = --tools=$(GPU_TOOLS) --compilers $(1) \
    --ptxas $(or $(PTXAS),$(BUILD)/venv/ptxas/lib/*/site-packages/nvidia/cuda_nvcc/bin/ptxas)

REPORTED_COMPILERS := $(or $(COMPILERS),$(if $(SAMPLE),,mali-g57 mali-g52) $(QUICK_COMPILERS))
REPORTED_MODELS = $(or $(MODELS),$(if $(SAMPLE),sample,all))
gpu_report = $(call python_in,peers) -m bench.gpu_report.$(1) --zoo=$(ZOO) --models $(REPORTED_MODELS)

.PHONY: gpu-report test-gpu-report
gpu-report: $(BUILD)/bin/rtbench $(POSING_DRIVER) $(BUILD)/venv/peers/installed $(call toolchains,$(REPORTED_COMPILERS)) ## count what GPU compilers make of the kernels, and fail past the limits
	@missing=$$($(call gpu_report,workloads)) && \
	  { test -z "$$missing" || $(MAKE) --no-print-directory zoo MODELS="$$missing"; }
	@$(call gpu_report,report) --build=$(BUILD) $(call compiler_flags,$(REPORTED_COMPILERS)) \
	  --precisions $(or $(PRECISIONS),fp32 $(if $(SAMPLE),,fp16)) $(if $(KERNELS),--kernels $(KERNELS))

test-gpu-report: ## test the report's parsers and limits
	@$(PYTHON) -B -m unittest --quiet tests/bench/gpu_report/*_test.py
