# Estimates of the NEON kernels beside XNNPACK's, from llvm-mca and qemu.

QEMU_PLUGIN := $(BUILD)/lib/libqemu_plugin.so

# The first of Debian 12's that has a model of the Neoverse N1, which stands for the Cortex-A76.
LLVM_VERSION ?= 19
ARM_CORES ?= A53 A55 A72 A76
MODEL_CORES ?= A76
LAYERS ?=
ARM_REPORT_MODELS = $(or $(MODELS),$(if $(SAMPLE),tests/cases/examples/detector,speed int8))
ARM_REPORT_ZOO = $(foreach model,$(ARM_REPORT_MODELS),$(if $(findstring /,$(model)),,$(model)))

$(QEMU_PLUGIN): bench/arm_report/qemu_plugin.c $(SETTINGS)
	@.ci/install-packages qemu-user
	@mkdir -p $(@D)
	$(LINK) $(PROJECT_CFLAGS) -D_GNU_SOURCE -shared -o $@ $< \
	    -DQEMU_MAJOR_VERSION=$$(qemu-aarch64 --version | sed -n '1s/[^.]* \([0-9]*\)\..*/\1/p')

.PHONY: arm-report test-arm-report
arm-report: $(QEMU_PLUGIN) $(BUILD)/venv/peers/installed ## estimate the NEON kernels beside XNNPACK's, and fail past the limits
	@.ci/install-packages llvm-$(LLVM_VERSION)
	@$(MAKE) --no-print-directory aarch64 GOALS=$(BUILD)/aarch64/bin/rtbench
	@$(if $(filter A7,$(MODEL_CORES)),$(MAKE) --no-print-directory armhf GOALS=$(BUILD)/armhf/bin/rtbench)
	@missing=$$($(if $(strip $(ARM_REPORT_ZOO)),$(call python_in,peers) -m bench.zoo.catalog --build=$(BUILD) $(ARM_REPORT_ZOO))) && \
	  { test -z "$$missing" || $(MAKE) --no-print-directory zoo MODELS="$$missing"; }
	@$(call python_in,peers) -m bench.arm_report.report --build=$(BUILD) \
	  --plugin=$(QEMU_PLUGIN) $(SYSROOT:%=--sysroot=%) --llvm-suffix=-$(LLVM_VERSION) --arm-cores $(ARM_CORES) \
	  --layers='$(or $(LAYERS),$(if $(SAMPLE),GEMM))' --model-cores $(MODEL_CORES) --models $(ARM_REPORT_MODELS)

test-arm-report: $(BUILD)/venv/peers/installed ## test that report's parsers and limits
	@$(call python_in,peers) -m unittest --quiet tests/bench/arm_report/*_test.py
