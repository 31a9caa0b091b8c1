# Faults planted in real conversions, which rtcheck --against must name. docs/checking.md describes the trials.

CONVERSIONS := $(BUILD)/judges/conversions
CONVERSION_NETWORKS ?= 4
CONVERSION_FAULTS ?= 3

# Zoo models to convert, and those that are conversions of the model whose name they begin with.
CONVERTED_MODELS ?= lraspp mobilenetv3_small efficientnet_lite0
CONVERSION_FORMS ?= lraspp_dynamo shufflenetv2_dynamo efficientdet_lite0_dynamo vit_tiny_dynamo mobilenetv2_qop \
                    mobilenetv2_fp16 resnet18_qdq minilm_optimized minilm_q4
CONVERSION_SOURCES = $(foreach form,$(CONVERSION_FORMS),$(patsubst %_$(lastword $(subst _, ,$(form))),%,$(form)))

$(BUILD)/venv/tensorflow/tf2onnx: bench/requirements/tf2onnx.txt | $(BUILD)/venv/tensorflow/installed
	@$(call pip_install,tensorflow) --no-deps -r $< && touch $@

.PHONY: judge-conversions
judge-conversions: $(BUILD)/bin/rtcheck $(addprefix $(BUILD)/venv/,tensorflow/onnx2tf tensorflow/tf2onnx peers/installed) ## plant faults in converted files for rtcheck --against to name (SEED=)
	$(if $(CONVERTED_MODELS)$(CONVERSION_FORMS),$(call build_missing,$(CONVERTED_MODELS) $(CONVERSION_FORMS) $(CONVERSION_SOURCES)))
	@mkdir -p $(TFLITE)
	@$(call quietly,$(tensorflow_python) -m bench.judges.conversions.trials $(CONVERSIONS) --rtcheck=$< --zoo=$(BUILD)/zoo \
	    --seed=$(SEED) --networks=$(CONVERSION_NETWORKS) --faults=$(CONVERSION_FAULTS) --convert $(CONVERTED_MODELS) \
	    --forms $(CONVERSION_FORMS))
