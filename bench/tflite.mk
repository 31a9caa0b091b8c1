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

# The lint targets give FILES a default of their own.
TFLITE_FILES = $(if $(filter file,$(origin FILES)),,$(FILES))
TFLITE_BACKENDS ?= ref cpu xnnpack gpu
TFLITE_MODELS = $(TFLITE)/cases/full-size/* $(TFLITE)/given/*

tensorflow_python = TF_CPP_MIN_LOG_LEVEL=3 TF_ENABLE_ONEDNN_OPTS=0 $(call python_in,tensorflow)

# The converters and LiteRT say a great deal about nothing, so their log is shown only after a failure.
quietly = $(1) 2> $(TFLITE)/log || { tail -n 40 $(TFLITE)/log >&2; exit 1; }

$(TFLITE)/cases/complete: $(filter-out %/check.py %/given.py,$(wildcard bench/tflite/*.py bench/tflite/recipes/*.py)) \
                          $(BUILD)/venv/tensorflow/onnx2tf
	@echo "Converting the cases into $(@D)" >&2
	@rm -rf $(@D) && mkdir -p $(@D)
	@$(call quietly,$(tensorflow_python) -m bench.tflite.generate $(@D))
	@touch $@

.PHONY: tflite-cases judge-tflite tflite-models check-tflite
tflite-cases: $(TFLITE)/cases/complete ## remake the .tflite cases, and those under tests/ (installs TensorFlow)
	@rm -rf tests/cases/tflite && mkdir -p tests/cases/tflite tests/loader/tflite/files
	@cp -r $(addprefix $(<D)/,$(shell grep '^[^#]' bench/tflite/committed.txt)) tests/cases/tflite
	@cp $(<D)/refused/*.tflite tests/loader/tflite/files

judge-tflite: $(TFLITE)/cases/complete $(TESTED)/bin/rtconform ## run the small .tflite cases, with LiteRT's values
	@status=0; for backend in $(TFLITE_BACKENDS); do echo "TensorFlow Lite cases on $$backend:"; \
	    $(TESTED)/bin/rtconform $(<D)/single $(<D)/small --backend=$$backend --threads=1 --jobs=$(shell nproc) \
	        $$([ $$backend != gpu ] || echo --no-fallback) || status=1; \
	done; exit $$status

tflite-models: $(TFLITE)/cases/complete $(TFLITE)/mediapipe/complete
	@rm -rf $(TFLITE)/given
	@$(call quietly,$(tensorflow_python) -m bench.tflite.given $(TFLITE)/given $(TFLITE)/mediapipe $(TFLITE_FILES))

check-tflite: tflite-models $(BUILD)/lib/libplumbrt.so ## check whole .tflite models against LiteRT (FILES= adds more)
	@$(call quietly,$(call python_in,peers) -m bench.tflite.check --library=$(BUILD)/lib/libplumbrt.so \
	    --threads=$(BENCH_THREADS) $(TFLITE_MODELS) --known-misses transformer_dynamic --backends $(TFLITE_BACKENDS))
