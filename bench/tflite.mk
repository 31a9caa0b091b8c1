# TensorFlow Lite files: the project's own cases, and the comparison with LiteRT. docs/judges.md describes them.

TFLITE := $(BUILD)/tflite
MEDIAPIPE_WHEEL := mediapipe==0.10.21

$(BUILD)/venv/tensorflow/onnx2tf: bench/requirements/onnx2tf.txt | $(BUILD)/venv/tensorflow/installed
	@$(call pip_install,tensorflow) --no-deps -r $< && touch $@

.PHONY: mediapipe
mediapipe: $(TFLITE)/mediapipe/complete ## fetch MediaPipe's 14 .tflite files

$(TFLITE)/mediapipe/complete: | $(BUILD)/venv/peers/installed
	@rm -rf $(@D) $(TFLITE)/wheel
	@$(VENV)/peers/bin/pip download --quiet --disable-pip-version-check --no-deps --only-binary=:all: \
	  --platform=manylinux_2_28_x86_64 --python-version=3.11 --dest=$(TFLITE)/wheel $(MEDIAPIPE_WHEEL)
	@$(VENV)/peers/bin/python -m zipfile --extract $(TFLITE)/wheel/*.whl $(TFLITE)/wheel
	@mkdir $(@D) && mv $(TFLITE)/wheel/mediapipe/modules/*/*.tflite $(@D)
	@rm -rf $(TFLITE)/wheel && touch $@
