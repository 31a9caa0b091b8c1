# No common kind of model may have a step on ref, however the library is built. model_kinds_test.c makes the models.

MODEL_KINDS := $(BUILD)/model-kinds
SMALL_KINDS = $(addprefix $(MODEL_KINDS)/,$(if $(SAMPLE),depthwise int8 lowered transformer,*))
CHECK_KINDS := tests/routing/check-kinds

.PHONY: model-kinds route-with-and-without-xnnpack test-routing
model-kinds: $(TESTED)/bin/rttest
	@rm -rf $(MODEL_KINDS)
	@PLUMBRT_TEST_CASES=$(abspath $(MODEL_KINDS)) $< --filter 'model_kinds/*'

# Builds the tested tools again with the options $(1), in place, and checks the models. That is quick, because an option
# compiles only the files that it touches. It also means that no other test may run meanwhile.
check_kinds_with = $(MAKE) -s $(IN_PARALLEL) $(1) tested-tools && $(CHECK_KINDS) $(MODEL_KINDS) $(TESTED) '$(1)'

route-with-and-without-xnnpack:
	+@$(call check_kinds_with,XNNPACK=0)
	+@$(call check_kinds_with,XNNPACK=1)

test-routing: model-kinds test-small-tflite ## check that no small model has a step on ref, in each configuration of the build (SAMPLE=1)
	@tests/routing/check-selection $(BUILD)/small/host/bin/select_operators $(MODEL_KINDS)
	@for set in $(SIMD_SETS); do \
	    PLUMBRT_ISA=$$set $(CHECK_KINDS) $(MODEL_KINDS) $(TESTED) PLUMBRT_ISA=$$set || exit; done
	+@$(call check_kinds_with,OPENCL=0)
	+@$(call check_kinds_with,THREADS=0)
	@$(MAKE) --no-print-directory route-with-and-without-xnnpack
	+@for case in $(SMALL_KINDS); do $(call REBUILD,small) $(SMALL_OPTIONS) OPS_FROM=$$case/model.onnx all && \
	    $(CHECK_KINDS) $$case $(BUILD)/small OPS_FROM=$${case##*/} || exit; done
