# PyTorch's OpInfo samples, where ONNX Runtime agrees with PyTorch. docs/judges.md describes them.

OPINFO_GPU_SAMPLE ?= 400
OPINFO_NEEDS := $(wildcard bench/judges/opinfo*.py) bench/requirements/torch.txt

# Exports the share $(2) of the samples in the environment $(1).
define export_opinfo
@rm -rf $(@D)
@$(call python_in,$(1)) -m bench.judges.opinfo $(@D) --share=$(2) --jobs=$(shell nproc)
@touch $@
endef

# The whole runs beside the zoo, whose environment holds PyTorch already.
$(BUILD)/judges/opinfo/complete: $(OPINFO_NEEDS) | $(BUILD)/venv/zoo/installed
	$(call export_opinfo,zoo,1)

$(BUILD)/judges/opinfo-sample/complete: $(OPINFO_NEEDS) | $(BUILD)/venv/torch/installed
	$(call export_opinfo,torch,0.04)

# A device compiles programs for nearly every case, which is why gpu gets only $(1) of them.
run_opinfo = status=0; for backend in $(JUDGE_BACKENDS); do echo "OpInfo on $$backend:"; \
    $(TESTED)/bin/rtconform $(<D) --backend=$$backend --threads=1 --jobs=$(shell nproc) \
        --expected-failures=bench/judges/opinfo-differences.txt \
        $$([ $$backend != gpu ] || echo --sample=$(1)) || status=1; \
done; exit $$status

.PHONY: judge-opinfo judge-opinfo-sample
judge-opinfo: $(BUILD)/judges/opinfo/complete $(TESTED)/bin/rtconform ## compare PyTorch's OpInfo samples with PyTorch (installs it)
	@$(call run_opinfo,$(OPINFO_GPU_SAMPLE))

judge-opinfo-sample: $(BUILD)/judges/opinfo-sample/complete $(TESTED)/bin/rtconform ## the same on a fixed sample
	@$(call run_opinfo,20)
